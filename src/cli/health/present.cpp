#include <fmt/core.h>

#include <map>

#include "base/local_time.h"
#include "cli/health/views.h"
#include "cli/views/drain.h"

namespace gpuidx::cli {
namespace {

using health::Standing;

Level level_of(const Standing& standing) {
  if (standing.must_leave()) return Level::kCritical;
  if (standing.open_action() == health::Action::kUnknown) return Level::kUnknown;
  return standing.open_action() == health::Action::kWatch ? Level::kWarning : Level::kOk;
}

// A node's own row speaks for its cards.
bool is_news(const Standing& each) {
  if (each.is_sick()) return true;
  if (each.outage) return each.is_node == each.outage->is_of_node;
  return each.action != health::Action::kNone && (each.is_node || !each.is_unheard);
}

std::string standing_to_json(const Standing& finding, const HealthAnswer& answer) {
  const Card& card = finding.card;
  json::Builder out;
  out.object().text_if("cluster", card.cluster).text_if("node", card.gpu.node);
  if (!finding.is_node) out.integer("gpu_index", card.gpu.index).text("gpu_id", card.gpu.id());
  out.text_if("gpu_uuid", card.uuid).text_if("serial", card.serial);
  out.text("action", action_name(finding.action));
  out.text("level", level_name(level_of(finding))).text_if("cause", finding.cause);
  out.time_if(finding.is_node && finding.is_unheard ? "@seen" : "@start", finding.time);
  if (finding.is_suspect) out.boolean("suspect", true);
  add_outage(out, finding);
  out.text_if("advice", action_advice(finding.open_action()))
      .text_if("reason", drain_reason(finding));
  out.text_if("drain_command", drain_command(finding, answer.local_cluster)).array("events");
  for (const HealthEvent& event : finding.problems) {
    out.object().time_if("@start", event.time).text("event", event.event);
    out.integer_if("xid", event.xid).integer_if("count", event.count);
    out.text_if("detail", event.detail).end();
  }
  return out.finish();
}

std::string state_in_summary(const Standing& each) {
  if (each.outage) return "out of service";
  if (each.action == health::Action::kNone) return "without a reported fault";
  if (each.action == health::Action::kUnknown) return each.is_node ? "not heard" : "unknown";
  return "to " + std::string(action_name(each.action));
}

std::string health_summary(const HealthAnswer& answer) {
  // By urgency, with what is out of service before what is well, and cards before nodes.
  std::map<std::tuple<int, bool, bool, std::string>, size_t> counts;
  for (const Standing& each : answer.findings) {
    if (each.label().empty() || (each.outage && each.is_node != each.outage->is_of_node)) continue;
    ++counts[{-static_cast<int>(each.open_action()), !each.outage, each.is_node,
              state_in_summary(each)}];
  }
  Strings parts;
  for (const auto& [key, count] : counts)
    parts.push_back(counted(count, std::get<2>(key) ? "node" : "GPU") + " " + std::get<3>(key));
  return join(parts, ", ");
}

void print_health_advice(const std::vector<Standing>& shown, const HealthAnswer& answer) {
  health::Action last = health::Action::kNone;
  Strings told;
  for (const Standing& finding : shown) {
    if (finding.action == health::Action::kNone) break;
    if (std::exchange(last, finding.action) != finding.action)
      fmt::print("\n{}: {}\n", action_name(finding.action), action_advice(finding.action));
    const std::string drain = drain_command(finding, answer.local_cluster);
    if (!drain.empty() && !contains(told, drain)) fmt::print("  {}\n", told.emplace_back(drain));
  }
}

Fields standing_fields(const Standing& each) {
  const health::Outage outage = each.outage.value_or(health::Outage());
  const char* service = !each.outage        ? ""
                        : outage.is_waiting ? "draining"
                        : outage.is_of_node ? "node drained"
                                            : "drained";
  return {{{"Cluster"}, each.card.cluster},
          {{"GPU"}, each.label()},
          {{"Action"}, std::string(action_name(each.action))},
          {{"Time"}, each.time != 0 ? format_local_time(each.time) : ""},
          {{"Running"}, join(each.jobs, ",")},
          {{"Cause"}, each.cause},
          {{"UUID"}, each.card.uuid},
          {{"Serial"}, each.card.serial},
          {{"Reason"}, drain_reason(each)},
          {{"Service"}, service},
          {{"Since"}, outage.since != 0 ? format_local_time(outage.since) : ""},
          {{"Why"}, outage.reason}};
}

void print_standings(const Arguments& arguments, const std::vector<Standing>& rows,
                     const std::string& before, const char* last) {
  const bool has_jobs = std::any_of(rows.begin(), rows.end(),
                                    [](const Standing& each) { return !each.jobs.empty(); });
  Table table(arguments, standing_columns(), before + (has_jobs ? "Running," : "") + last);
  for (const Standing& each : rows) table.add_fields(standing_fields(each));
  table.print();
}

}  // namespace

Level HealthAnswer::level() const { return level_of(findings.at(0)); }

std::vector<Column> standing_columns() { return headings_of(standing_fields({})); }

void print_health(const Arguments& arguments, const HealthAnswer& answer) {
  std::vector<Standing> shown;
  NameSet clusters = {""};
  for (const Standing& finding : answer.findings) {
    if (answer.shows_all || is_news(finding)) shown.push_back(finding);
    clusters.insert(finding.card.cluster);
  }
  const std::string place = clusters.size() > 2 ? "Cluster,GPU," : "GPU,";
  Table table(arguments, standing_columns(), place + "Action,Time,Cause");
  if (!table.tells_story()) {
    return table.print(shown, standing_fields,
                       [&](const Standing& each) { return standing_to_json(each, answer); });
  }
  const std::string summary = health_summary(answer);
  fmt::print("{}: {}\n", upper(level_name(answer.level())),
             summary.empty() ? printable(answer.findings.at(0).cause) : summary);
  if (summary.empty()) return;
  const auto first_out = std::stable_partition(shown.begin(), shown.end(),
                                               [](const Standing& each) { return !each.outage; });
  const std::vector<Standing> out(first_out, shown.end());
  shown.erase(first_out, shown.end());
  if (!shown.empty()) {
    fmt::print("\n");
    print_standings(arguments, shown, place + "Action,Time,", "Cause");
    print_health_advice(shown, answer);
  }
  if (out.empty()) return;
  fmt::print("\nOut of service\n");
  print_standings(arguments, out, place + "Service,Since,Action,", "Why");
}

}  // namespace gpuidx::cli
