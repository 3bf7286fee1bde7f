#include <fmt/core.h>

#include "base/local_time.h"
#include "cli/health/views.h"
#include "query/usage_records.h"

namespace gpuidx::cli {
namespace {

constexpr size_t kMostJobsHit = 4;

std::string happening_text(const Happening& each) {
  if (!each.action) return health::meaning_of(each.event).text;
  const Action& action = *each.action;
  return fmt::format("{} by {}{}{}", action.action == "drain" ? "drained" : "resumed",
                     action.username, action.reason.empty() ? "" : ": ", action.reason);
}

Fields happening_fields(const Happening& each) {
  Strings jobs;
  for (const Run& run : each.runs)
    jobs.push_back(fmt::format("{} {}", job_label(run), run.state.name()));
  Cell hit = join(jobs, ", ");
  if (jobs.size() > kMostJobsHit) {
    hit.spoken =
        fmt::format("{} and {} more", join({jobs.begin(), jobs.begin() + kMostJobsHit}, ", "),
                    jobs.size() - kMostJobsHit);
  }
  const HealthEvent& event = each.event;
  return {
      {{"Cluster"}, event.cluster},
      {{"Time"}, format_local_time(event.time)},
      {{"GPU"}, each.action ? each.action->place() : event.gpu.label()},
      {{"Event"}, happening_text(each)},
      {{"Action"}, each.action ? "" : std::string(action_name(health::meaning_of(event).action))},
      {{"Ended"}, each.ended != 0 ? format_local_time(each.ended) : ""},
      {{"Jobs"}, hit},
      {{"UUID"}, event.gpu_uuid}};
}

std::string happening_to_json(const Happening& each) {
  const HealthEvent& event = each.event;
  json::Builder out;
  out.object().text("cluster", event.cluster).text("node", event.gpu.node);
  if (!each.action || each.action->gpu_index)
    out.integer("gpu_index", event.gpu.index).text("gpu_id", event.gpu.id());
  out.text_if("gpu_uuid", event.gpu_uuid).time_if("@start", event.time).time_if("@end", each.ended);
  out.text("event", event.event).integer_if("xid", event.xid).integer_if("count", event.count);
  out.text("meaning", happening_text(each));
  if (!each.action) out.text("action", action_name(health::meaning_of(event).action));
  out.array("jobs");
  for (const Run& run : each.runs) {
    add_run_heading(out.object(), run);
    out.end();
  }
  return out.finish();
}

}  // namespace

std::vector<Column> happening_columns() { return headings_of(happening_fields({})); }

void print_happenings(const Arguments& arguments, const std::vector<Happening>& happenings,
                      const Window& window) {
  NameSet clusters;
  NameSet run_ids;
  for (const Happening& each : happenings) {
    clusters.insert(each.event.cluster);
    for (const Run& run : each.runs) run_ids.insert(run.run_id);
  }
  Table table(
      arguments, happening_columns(),
      fmt::format("Time,{}GPU,Event,Action,Ended,Jobs", clusters.size() > 1 ? "Cluster," : ""));
  if (table.tells_story()) {
    const std::string when =
        fmt::format("from {} to {}", format_local_time(window.from), format_local_time(window.to));
    if (happenings.empty()) return fmt::print("No event is recorded {}.\n", when);
    fmt::print("{} {} hit {}.\n\n", counted(happenings.size(), "event"), when,
               counted(run_ids.size(), "run"));
  }
  table.print(happenings, happening_fields, happening_to_json);
}

}  // namespace gpuidx::cli
