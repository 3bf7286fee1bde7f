#pragma once

#include <set>
#include <string>
#include <string_view>

namespace gpuidx {

// Slurm's states of a job.
enum class State {
  kBootFail,
  kCancelled,
  kCompleted,
  kDeadline,
  kFailed,
  kNodeFail,
  kOutOfMemory,
  kPending,
  kPreempted,
  kRunning,
  kRequeued,
  kResizing,
  kRevoked,
  kSuspended,
  kTimeout,
  kOther,
};

using States = std::set<State>;

// As sacct spells it.
std::string_view state_name(State state);

// Reads a name that is long or short, in either case. Throws Error if it is none.
State parse_state(std::string_view text);

// The state of a stored run. One that this release does not know is kOther, and keeps its name.
class RunState {
 public:
  RunState() = default;
  RunState(State value) : value_(value), name_(state_name(value)) {}
  explicit RunState(std::string_view name);

  operator State() const { return value_; }
  const std::string& name() const { return name_; }

 private:
  State value_ = State::kOther;
  std::string name_;
};

}  // namespace gpuidx
