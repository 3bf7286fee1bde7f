#include "query/job_actions.h"

namespace gpuidx {

JobActions read_job_actions(Reader& store, const std::vector<Run>& runs) {
  Time since = kEndOfTime;
  for (const Run& run : runs) since = std::min(since, run.start);
  return runs.empty() ? JobActions() : read_job_actions(store, since);
}

JobActions read_job_actions(Reader& store, Time since) {
  JobActions actions;
  const RecordFilter filter{{since, kEndOfTime}, {}, {}, {}, "run_id"};
  store.records(Kind::kAction, filter, [&](const json::Value& record) {
    const Action action = action_from_json(record);
    actions[action.run_id].push_back(action);
  });
  for (auto& [run_id, list] : actions) {
    std::sort(list.begin(), list.end(), [](auto& a, auto& b) { return a.time < b.time; });
  }
  return actions;
}

}  // namespace gpuidx
