#pragma once

#include <cstddef>
#include <cstdint>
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
    for (unsigned index = 0; index < kLimit; ++index) {
      if (!has(index)) continue;
      size += std::snprintf(text.chars + size, kTextSize - size, size > 0 ? ",%u" : "%u", index);
    }
    return text;
  }

  void add(unsigned index) { words_[index / 64] |= uint64_t{1} << (index % 64); }
  bool has(unsigned index) const {
    return index < kLimit && (words_[index / 64] >> (index % 64) & 1) != 0;
  }
  // kLimit if there is none.
  unsigned first() const {
    for (unsigned word = 0; word < kWords; ++word) {
      if (words_[word] != 0) return word * 64 + __builtin_ctzll(words_[word]);
    }
    return kLimit;
  }
  bool is_empty() const { return first() == kLimit; }

  GpuSet with(GpuSet other) const {
    for (unsigned word = 0; word < kWords; ++word) other.words_[word] |= words_[word];
    return other;
  }
  GpuSet without(GpuSet other) const {
    for (unsigned word = 0; word < kWords; ++word) {
      other.words_[word] = words_[word] & ~other.words_[word];
    }
    return other;
  }

 private:
  static constexpr unsigned kWords = kLimit / 64;
  uint64_t words_[kWords] = {};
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
