#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "record/health.h"
#include "record/run.h"
#include "record/run_filter.h"
#include "record/step.h"

namespace gpuidx::suspects {

inline const States kDefaultFailureStates = {State::kFailed, State::kNodeFail};

enum class Result { kFailed, kPassed, kIgnored };

// Where one step began to fail.
struct Hint {
  std::vector<Gpu> gpus;
  bool is_rank_zero = false;
};

// What became of one run, with all that is known of it.
struct Outcome {
  Result result = Result::kIgnored;
  Time end = 0;
  std::string ending;       // of a failure: state and exit code
  bool in_step = false;     // only a step failed, and the script went on
  bool was_killed = false;  // from outside, and it may have been an interactive session
  std::vector<Hint> hints;
  std::vector<Gpu> alarmed;  // reported a hardware error just before
};

// What one cluster's nodes saw: failed steps and hardware errors, in any order.
class NodeReports {
 public:
  // Of one job, only so many failed steps are kept: the earliest.
  static constexpr size_t kMostSteps = 16;

  void add(const Step& step);
  void add(const HealthEvent& event);

  Outcome outcome_of(const Run& run, const States& failure_states) const;

 private:
  using Parts = std::vector<const Step*>;  // one step's failures, a node each

  std::vector<Parts> failed_steps_of(const Run& run) const;
  std::vector<Gpu> alarmed_within(const Run& run, const std::vector<Window>& windows) const;

  std::unordered_map<uint32_t, std::map<uint32_t, std::vector<Step>>> steps_;  // by job and step
  std::map<Gpu, std::set<Time>> alarms_;
};

}  // namespace gpuidx::suspects
