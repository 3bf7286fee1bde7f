#pragma once

#include <bitset>
#include <cstddef>
#include <cstdio>
#include <cstdlib>

namespace gpuidx::spank {

// Indices of GPUs. All zero bytes are the empty set, so it can lie in shared memory.
class GpuSet {
 public:
  static constexpr unsigned kLimit = 1024;
  static constexpr size_t kTextSize = size_t{5} * kLimit;
  struct Text {
    char chars[kTextSize];
  };

  GpuSet() = default;

  // Reads "0,2,3" up to the end of its line, as Slurm writes it. Anything else is the empty set.
  static GpuSet parse(const char* text) {
    GpuSet set;
    for (char* end = nullptr; *text >= '0' && *text <= '9'; text = end + 1) {
      const auto index = std::strtoul(text, &end, 10);
      if (index >= kLimit) break;
      set.add(index);
      if (*end == '\0' || *end == '\n') return set;
      if (*end != ',') break;
    }
    return {};
  }

  Text text() const {
    Text text{};
    int size = 0;
    for (unsigned index = first(); index < kLimit; index = bits_._Find_next(index)) {
      size += std::snprintf(text.chars + size, kTextSize - size, size > 0 ? ",%u" : "%u", index);
    }
    return text;
  }

  // By shifts, since set() and test() may throw, which would need the C++ library.
  void add(unsigned index) { bits_ |= Bits(1) << index; }
  bool has(unsigned index) const { return (bits_ >> index & Bits(1)).any(); }
  // kLimit if there is none.
  unsigned first() const { return bits_._Find_first(); }
  bool is_empty() const { return bits_.none(); }

  GpuSet with(const GpuSet& other) const { return GpuSet(bits_ | other.bits_); }
  GpuSet without(const GpuSet& other) const { return GpuSet(bits_ & ~other.bits_); }

 private:
  using Bits = std::bitset<kLimit>;
  explicit GpuSet(const Bits& bits) : bits_(bits) {}

  Bits bits_;
};

// What a task finds just before it becomes the user's program.
struct TaskView {
  GpuSet named;   // by its SLURM_STEP_GPUS
  GpuSet denied;  // by its cgroup
};

// The GPUs of one of a step's tasks. Empty unless they are certain, and fewer than the step's.
inline GpuSet own_gpus(const GpuSet& step, const TaskView* tasks, size_t count, size_t task) {
  GpuSet own = step.without(tasks[task].denied);
  if (step.without(own).is_empty()) {
    // Where cgroups confine tasks, Slurm names the step's first GPU to each, whichever it has; with
    // allow-task-sharing it counts from 0. So the names must add up to the step, and not that way.
    GpuSet named;
    bool all_name_the_first = true;
    for (size_t each = 0; each < count; ++each) {
      named = named.with(tasks[each].named);
      all_name_the_first &= tasks[each].named.has(step.first());
    }
    if (all_name_the_first || !named.without(step).with(step.without(named)).is_empty()) return {};
    own = tasks[task].named;
  }
  return step.without(own).is_empty() ? GpuSet() : own;
}

}  // namespace gpuidx::spank
