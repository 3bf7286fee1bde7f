#include "query/job_actions.h"

#include <chrono>
#include <thread>

#include "base/error.h"
#include "base/file.h"

namespace gpuidx {
namespace {

// An attempt that has not ended by then was that of a watchdog that died.
constexpr Time kLongestAttempt = 3 * kMinute;
constexpr Time kLongestContest = 30;

bool was_taken(const Action& action) {
  return action.action == "warn" || action.action == "cancel";
}

struct Attempts {
  NameSet open;
  size_t taken = 0;
};

Attempts attempts_on(Reader& store, const Run& run) {
  Attempts attempts;
  Strings ended;
  const RecordFilter filter{{run.start, kEndOfTime}, {run.cluster}, {}, {run.jobid}};
  for (const Action& action : read_all(store, Kind::kAction, filter, action_from_json)) {
    if (action.run_id != run.run_id) continue;
    if (was_taken(action)) ++attempts.taken;
    if (action.action != "attempt") {
      ended.push_back(action.attempt);
    } else if (action.time > now() - kLongestAttempt) {
      attempts.open.insert(action.attempt);
    }
  }
  for (const std::string& attempt : ended) attempts.open.erase(attempt);
  return attempts;
}

}  // namespace

JobActions read_job_actions(Reader& store, const std::vector<Run>& runs) {
  Time since = kEndOfTime;
  for (const Run& run : runs) since = std::min(since, run.start);
  return runs.empty() ? JobActions() : read_job_actions(store, since);
}

JobActions read_job_actions(Reader& store, Time since) {
  JobActions actions;
  auto all = read_all(store, Kind::kAction, records_with("run_id", {since}), action_from_json);
  std::sort(all.begin(), all.end(), [](auto& a, auto& b) { return a.time < b.time; });
  for (const Action& action : all) {
    if (was_taken(action)) actions[action.run_id].push_back(action);
  }
  return actions;
}

ActionLog::ActionLog(const StoreOptions& store)
    : reader_(open_reader(store, [](const std::string& gap) { throw Error(gap); })),
      writer_(open_writer(store)) {}

// Each writes its claim before it looks, so of any two at least one sees the other's. The later
// claim is then withdrawn, and the earlier waits for that.
bool ActionLog::begin(const Action& action, const Run& run, size_t known) {
  attempt_ = action;
  attempt_.action = "attempt";
  attempt_.attempt = unique_name();
  attempt_.reason = fmt::format("to {}: {}", action.action, action.reason);
  attempt_.returned_gpu_seconds.reset();
  finish({attempt_});
  bool is_shown = false;
  for (const Time deadline = now() + kLongestContest; now() < deadline;) {
    const Attempts attempts = attempts_on(*reader_, run);
    // A search server may take a second to show it.
    is_shown = attempts.open.count(attempt_.attempt) != 0;
    if (is_shown && (attempts.taken > known || *attempts.open.begin() != attempt_.attempt)) break;
    if (is_shown && attempts.open.size() == 1) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
  }
  if (!is_shown) fail("the store does not show the record that it was sent");
  abandon("another watchdog does it");
  return false;
}

void ActionLog::finish(std::vector<Action> taken) {
  for (Action& action : taken) {
    action.time = now();
    action.attempt = attempt_.attempt;
  }
  write_all(*writer_, taken, "the record of this action was");
  writer_->make_searchable();
}

void ActionLog::abandon(const std::string& reason) {
  Action action = attempt_;
  action.action = "abandon";
  action.reason = reason;
  finish({action});
}

}  // namespace gpuidx
