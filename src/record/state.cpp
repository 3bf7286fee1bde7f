#include "record/state.h"

#include "base/error.h"
#include "base/text.h"

namespace gpuidx {
namespace {

struct StateRow {
  State state;
  std::string_view brief;
  std::string_view name;
};

constexpr StateRow kStates[] = {
    {State::kBootFail, "BF", "BOOT_FAIL"},
    {State::kCancelled, "CA", "CANCELLED"},
    {State::kCompleted, "CD", "COMPLETED"},
    {State::kDeadline, "DL", "DEADLINE"},
    {State::kFailed, "F", "FAILED"},
    {State::kNodeFail, "NF", "NODE_FAIL"},
    {State::kOutOfMemory, "OOM", "OUT_OF_MEMORY"},
    {State::kPending, "PD", "PENDING"},
    {State::kPreempted, "PR", "PREEMPTED"},
    {State::kRunning, "R", "RUNNING"},
    {State::kRequeued, "RQ", "REQUEUED"},
    {State::kResizing, "RS", "RESIZING"},
    {State::kRevoked, "RV", "REVOKED"},
    {State::kSuspended, "S", "SUSPENDED"},
    {State::kTimeout, "TO", "TIMEOUT"},
};

}  // namespace

std::string_view state_name(State state) {
  for (const StateRow& row : kStates) {
    if (row.state == state) return row.name;
  }
  return "UNKNOWN";
}

State parse_state(std::string_view text) {
  const std::string wanted = upper(text);
  for (const StateRow& row : kStates) {
    if (wanted == row.brief || wanted == row.name) return row.state;
  }
  Strings known;
  for (const StateRow& row : kStates) known.push_back(fmt::format("{} ({})", row.name, row.brief));
  fail("unknown state '{:.80}'; the states are {}", text, join(known, ", "));
}

RunState::RunState(std::string_view name) : name_(name) {
  for (const StateRow& row : kStates) {
    if (row.name == name) value_ = row.state;
  }
}

}  // namespace gpuidx
