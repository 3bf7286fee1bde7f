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

// A step starts on all its nodes at once. If they say otherwise, their clocks cannot be compared.
constexpr Time kMostStartSpread = 2;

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
  std::vector<Hint> hints;  // one for each step that failed by itself
  // The faults of its cards that came just before it failed, or stopped working for good.
  std::vector<HealthEvent> alarms;

  bool is_alarmed(const Gpu& gpu) const;

  // Whether it failed, and nothing says that this began elsewhere.
  bool may_lie_with(const Run& run, const Gpu& gpu) const;
};

// Whether the step failed in a way that a card could cause, and not by a signal from outside.
bool failed_by_itself(const Step& step);

// Up to when a step's failure is not just an effect of the way in which the run ended.
Time own_failures_until(const Run& run);

// Up to when an event on a card is of a run that ended then. The collector may notice late.
Time noticed_until(const HealthEvent& event, Time end);

// What one cluster's nodes saw: failed steps and hardware errors, in any order.
class NodeReports {
 public:
  // Of one run, only so many failed steps are looked at: the earliest.
  static constexpr size_t kMostSteps = 16;

  void add(const Step& step);
  void add(const HealthEvent& event);

  // Why the run ended. Where its usage shows a time in which it came to a stop, as in a hang,
  // give that as `stalled`.
  Outcome outcome_of(const Run& run, const States& failure_states = kDefaultFailureStates,
                     const std::optional<Window>& stalled = std::nullopt) const;

 private:
  using Parts = std::vector<const Step*>;  // one step's failures, a node each

  std::vector<Parts> failed_steps_of(const Run& run) const;
  bool has_bad_code(const Run& run) const;
  void note_a_lost_card(const Run& run, Outcome& outcome) const;
  std::vector<HealthEvent> alarms_within(const Run& run, const std::vector<Window>& deaths) const;

  std::unordered_map<uint32_t, std::map<uint32_t, std::vector<Step>>> steps_;  // by job and step
  std::map<Gpu, std::multimap<Time, HealthEvent>> alarms_;
};

using ClusterReports = std::map<std::string, NodeReports>;  // by cluster

}  // namespace gpuidx::suspects
