#include "query/job_actions.h"

namespace gpuidx {

JobActions read_job_actions(Reader& store, const std::vector<Run>& runs) {
  JobActions actions;
  if (runs.empty()) return actions;
  RecordFilter filter;
  filter.having = "run_id";
  filter.window.from = kEndOfTime;
  for (const Run& run : runs) filter.window.from = std::min(filter.window.from, run.start);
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
