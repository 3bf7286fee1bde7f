#include "cli/views/health_text.h"

#include <fmt/core.h>

#include <map>

#include "base/local_time.h"
#include "cli/views/drain.h"
#include "record/run_filter.h"

namespace gpuidx::cli {
namespace {

using health::Action;
using health::Standing;

Level level_of(Action action) {
  if (action >= Action::kReset) return Level::kCritical;
  if (action == Action::kUnknown) return Level::kUnknown;
  return action == Action::kWatch ? Level::kWarning : Level::kOk;
}

// Empty unless the card should leave service.
std::string drain_reason(const Standing& finding) {
  if (finding.action < Action::kReset) return "";
  const Card& card = finding.card;
  const std::string name = card.serial.empty() ? card.uuid : "serial " + card.serial;
  return fmt::format("GPU IDX {}{}: {}; {}", card.gpu.index,
                     name.empty() ? "" : fmt::format(" ({:.60})", name),
                     health::meaning_of(finding.problems.at(0)).text, action_name(finding.action));
}

std::string drain_line(const Standing& finding, const HealthAnswer& answer) {
  const std::string reason = drain_reason(finding);
  if (reason.empty()) return "";
  return drain_command(finding.card.gpu.node, finding.card.cluster, answer.local_cluster, reason);
}

std::string finding_to_json(const Standing& finding, const HealthAnswer& answer) {
  const Card& card = finding.card;
  json::Builder out;
  out.object().text_if("cluster", card.cluster).text_if("node", card.gpu.node);
  if (!finding.is_node) out.integer("gpu_index", card.gpu.index).text("gpu_id", card.gpu.id());
  out.text_if("gpu_uuid", card.uuid).text_if("serial", card.serial);
  out.text("action", action_name(finding.action));
  out.text("level", level_name(level_of(finding.action))).text_if("cause", finding.cause);
  out.time_if(finding.is_node ? "@seen" : "@start", finding.time);
  out.text_if("advice", action_advice(finding.action)).text_if("reason", drain_reason(finding));
  out.text_if("drain_command", drain_line(finding, answer)).array("events");
  for (const HealthEvent& event : finding.problems) {
    out.object().time_if("@start", event.time).text("event", event.event);
    out.integer_if("xid", event.xid).integer_if("count", event.count).end();
  }
  return out.finish();
}

std::string health_summary(const HealthAnswer& answer) {
  std::map<Action, size_t> cards;
  size_t nodes = 0;
  for (const Standing& finding : answer.findings) {
    if (!finding.label().empty()) ++(finding.is_node ? nodes : cards[finding.action]);
  }
  Strings parts;
  for (auto each = cards.rbegin(); each != cards.rend(); ++each) {
    const auto [action, count] = *each;
    const std::string state = action == Action::kNone ? "without a reported fault"
                              : action == Action::kUnknown
                                  ? "unknown"
                                  : "to " + std::string(action_name(action));
    parts.push_back(counted(count, "GPU") + " " + state);
  }
  if (nodes > 0) parts.push_back(counted(nodes, "node") + " not heard");
  return join(parts, ", ");
}

void print_health_advice(const std::vector<const Standing*>& shown, const HealthAnswer& answer) {
  Action last = Action::kNone;
  for (const Standing* finding : shown) {
    if (finding->action == Action::kNone) break;
    if (finding->action != last)
      fmt::print("\n{}: {}\n", action_name(finding->action), action_advice(finding->action));
    last = finding->action;
    const std::string drain = drain_line(*finding, answer);
    if (!drain.empty()) fmt::print("  {}\n", drain);
  }
}

}  // namespace

Level HealthAnswer::level() const {
  return findings.empty() ? Level::kUnknown : level_of(findings.front().action);
}

Table make_health_table(const Arguments& arguments, const std::string& default_format) {
  return {arguments,
          {{"Cluster"}, {"GPU"}, {"Action"}, {"Time"}, {"Cause"}, {"UUID"}, {"Serial"}, {"Reason"}},
          default_format};
}

void print_health(const Arguments& arguments, const HealthAnswer& answer) {
  std::vector<const Standing*> shown;
  NameSet clusters = {""};
  for (const Standing& finding : answer.findings) {
    // A node's own row speaks for its cards.
    const bool is_news =
        finding.is_sick() || (finding.action != Action::kNone && !finding.is_unheard);
    if (is_news || arguments.has("all")) shown.push_back(&finding);
    clusters.insert(finding.card.cluster);
  }
  if (arguments.has("json"))
    return print_json_array(shown,
                            [&](const Standing* each) { return finding_to_json(*each, answer); });
  Table table = make_health_table(
      arguments, fmt::format("{}GPU,Action,Time,Cause", clusters.size() > 2 ? "Cluster," : ""));
  for (const Standing* each : shown) {
    table.add({each->card.cluster, each->label(), std::string(action_name(each->action)),
               each->time != 0 ? format_local_time(each->time) : "", each->cause, each->card.uuid,
               each->card.serial, drain_reason(*each)});
  }
  if (!table.is_for_people() || arguments.has("noheader")) return table.print();
  const std::string level = upper(level_name(answer.level()));
  const Standing& first = answer.findings.at(0);
  const std::string summary = health_summary(answer);
  if (summary.empty()) return fmt::print("{}: {}\n", level, printable(first.cause));
  fmt::print("{}: {}\n", level, summary);
  if (shown.empty()) return;
  fmt::print("\n");
  table.print();
  print_health_advice(shown, answer);
}

}  // namespace gpuidx::cli
