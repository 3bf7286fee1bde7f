#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/suspects/outcome.h"
#include "analysis/suspects/tenancy.h"

namespace gpuidx::suspects {

// Numbers texts in the order of their first appearance.
class Dictionary {
 public:
  uint32_t number(const std::string& text);
  const Strings& texts() const { return texts_; }

 private:
  std::unordered_map<std::string, uint32_t> numbers_;
  Strings texts_;
};

// A run that failed or passed, reduced to numbers. However many steps it had, it is one trial.
struct Trial {
  Time start = 0;
  Time end = 0;
  uint32_t user = 0;
  uint32_t pool = 0;       // partition, GPU type and whether it was interactive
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
  // As in Outcome. Hints that point at all of its cards are not counted.
  bool in_step = false;
  bool was_killed = false;
  bool is_alarmed = false;
  uint8_t hints = 0;
  uint8_t rank_zero_hints = 0;

  // When its fate was decided.
  Time moment() const { return failed ? end : start; }
  bool falls_in(const Window& window) const { return window.touches(moment(), moment()); }
  std::string label() const;
};

// Calls visit(node, index) for each GPU of a run. One whose GPUs are unknown has one on each node.
void for_each_place(const Run& run, const std::function<void(const std::string&, uint32_t)>& visit);

struct Slot {
  uint32_t node = 0;
  uint32_t index = 0;
  // Those of its trial that concern this card.
  bool is_alarmed = false;
  uint8_t hints = 0;
  uint8_t rank_zero_hints = 0;
};

struct Slots {
  const Slot* first;
  const Slot* last;

  const Slot* begin() const { return first; }
  const Slot* end() const { return last; }
};

// One cluster's runs, at about 80 bytes each.
class History {
 public:
  explicit History(States failure_states = kDefaultFailureStates)
      : failure_states_(std::move(failure_states)) {}

  void add(const Run& run, const NodeReports& reports = {});

  Slots slots_of(const Trial& trial) const {
    return {&held[trial.first_gpu], &held[trial.first_gpu] + trial.gpu_count};
  }

  // Orders trials by user and then by start, whatever order they came in.
  void sort();

  std::vector<Trial> trials;
  std::vector<Slot> held;
  std::vector<Indices> indices;  // by node: those that runs held, ascending
  Dictionary users;
  Dictionary nodes;
  Dictionary pools;
  Dictionary endings;

 private:
  void note_clues(const Outcome& outcome, Trial& trial);

  States failure_states_;
};

}  // namespace gpuidx::suspects
