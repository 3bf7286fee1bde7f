#include "record/action.h"

#include <fmt/core.h>

namespace gpuidx {

Record to_record(const Action& action) {
  const std::string key = fmt::format("{}:{}:{}{}{}:{}", action.action, action.time, action.run_id,
                                      action.label, join(action.kinds, ","), action.before);
  RecordBuilder out(Kind::kAction, action.cluster, key, action.time);
  out.time_if("@end", action.time).text("action", action.action).time_if("@before", action.before);
  if (!action.kinds.empty()) out.texts("kinds", action.kinds);
  out.text_if("label", action.label).text_if("username", action.username);
  if (action.jobid != 0) out.integer("jobid", action.jobid);
  out.text_if("run_id", action.run_id).time_if("@idle_since", action.idle_since);
  out.text_if("reason", action.reason)
      .number_if("returned_gpu_seconds", action.returned_gpu_seconds);
  return out.finish_record();
}

Action action_from_json(const json::Value& record) {
  return {json::text(record, "cluster"),  json::time(record, "@start"),
          json::text(record, "action"),   json::time(record, "@before"),
          json::texts(record, "kinds"),   json::text(record, "label"),
          json::text(record, "username"), json::uint32(record, "jobid").value_or(0),
          json::text(record, "run_id"),   json::time(record, "@idle_since"),
          json::text(record, "reason"),   json::number(record, "returned_gpu_seconds")};
}

}  // namespace gpuidx
