#include "record/action.h"

#include "base/error.h"

namespace gpuidx {
namespace {

// Stores hold prunings that other tools wrote: with a space in the time, or one text of kinds.
// Every answer rests on them, so they are read rather than left out.
void read_pruning(const json::Value& record, Action& action) {
  std::string before = json::text(record, "@before");
  std::replace(before.begin(), before.end(), ' ', 'T');
  const std::optional<Time> spaced = parse_utc(before);
  action.before = spaced ? *spaced : json::time(record, "@before");
  const json::Value* kinds = json::find(record, "kinds");
  const bool is_one_text = kinds != nullptr && kinds->IsString();
  action.kinds = is_one_text ? split_list(kinds->GetString()) : json::texts(record, "kinds");
}

}  // namespace

Record to_record(const Action& action) {
  const std::string key =
      fmt::format("{}:{}:{}{}{}:{}{}", action.action, action.time, action.run_id, action.label,
                  join(action.kinds, ","), action.before, action.attempt + action.place());
  RecordBuilder out(Kind::kAction, action.cluster, key, action.time);
  out.time_if("@end", action.time).text("action", action.action).time_if("@before", action.before);
  if (!action.kinds.empty()) out.texts("kinds", action.kinds);
  if (!action.digests.empty()) out.texts("digests", action.digests);
  out.text_if("label", action.label).text_if("username", action.username);
  if (action.jobid != 0) out.integer("jobid", action.jobid);
  out.text_if("run_id", action.run_id).time_if("@idle_since", action.idle_since);
  out.text_if("reason", action.reason)
      .number_if("returned_gpu_seconds", action.returned_gpu_seconds);
  if (action.grace != 0) out.integer("grace_seconds", action.grace);
  out.text_if("attempt", action.attempt);
  out.text_if("node", action.node).integer_if("gpu_index", action.gpu_index);
  if (action.gpu_index) out.text("gpu_id", action.gpu().id());
  out.text_if("gpu_uuid", action.gpu_uuid);
  return out.finish_record();
}

Action action_from_json(const json::Value& record) {
  Action action{json::text(record, "cluster"), json::time(record, "@start"),
                json::text(record, "action")};
  if (action.action.empty()) fail("\"action\" is missing");
  read_pruning(record, action);
  action.label = json::text(record, "label");
  action.digests = json::texts(record, "digests");
  action.username = json::text(record, "username");
  action.jobid = json::uint32(record, "jobid").value_or(0);
  action.run_id = json::text(record, "run_id");
  action.idle_since = json::time(record, "@idle_since");
  action.reason = json::text(record, "reason");
  action.returned_gpu_seconds = json::number(record, "returned_gpu_seconds");
  action.grace = json::uint32(record, "grace_seconds").value_or(0);
  action.attempt = json::text(record, "attempt");
  action.node = json::text(record, "node");
  action.gpu_index = json::uint32(record, "gpu_index");
  action.gpu_uuid = json::text(record, "gpu_uuid");

  return action;
}

}  // namespace gpuidx
