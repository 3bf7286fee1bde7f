#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "record/run.h"
#include "record/run_filter.h"

namespace gpuidx::suspects {

inline const NameSet kDefaultFailureStates = {"FAILED", "NODE_FAIL"};

enum class Result { kFailed, kPassed, kIgnored };

// A run passes by completing or by reaching its time limit. One that was cancelled, preempted or
// the like says nothing about its cards.
Result result_of(const Run& run, const NameSet& failure_states);

// Numbers texts in the order of their first appearance.
class Dictionary {
 public:
  uint32_t number(const std::string& text);
  const Strings& texts() const { return texts_; }

 private:
  std::unordered_map<std::string, uint32_t> numbers_;
  Strings texts_;
};

// A run that failed or passed, reduced to numbers.
struct Trial {
  Time start = 0;
  Time end = 0;
  uint32_t user = 0;
  uint32_t pool = 0;       // partition and GPU type
  uint32_t ending = 0;     // of a failure: state and exit code
  uint32_t name = 0;       // a hash of the job's name
  uint32_t stem = 0;       // the same without its digits
  uint32_t batch = 0;      // equal for jobs that were submitted together
  uint32_t first_gpu = 0;  // in History::held
  uint32_t gpu_count = 0;
  uint32_t job = 0;  // with `part` and `separator`: 812, 812_4 or 812+1
  uint32_t part = 0;
  char separator = '\0';
  bool failed = false;

  std::string label() const;
};

struct Slot {
  uint32_t node = 0;
  uint32_t index = 0;
};

// One cluster's runs, at about 80 bytes each.
class History {
 public:
  explicit History(NameSet failure_states = kDefaultFailureStates)
      : failure_states_(std::move(failure_states)) {}

  void add(const Run& run);

  // Orders trials by user and then by start, whatever order they came in.
  void sort();

  std::vector<Trial> trials;
  std::vector<Slot> held;
  Dictionary users;
  Dictionary nodes;
  Dictionary pools;
  Dictionary endings;
  size_t unindexed_runs = 0;  // left out because their GPUs are not known by index

 private:
  NameSet failure_states_;
};

}  // namespace gpuidx::suspects
