#include <map>

#include "analysis/health/findings.h"
#include "base/error.h"
#include "base/host_list.h"
#include "base/local_time.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/output/table.h"
#include "cli/views/drain.h"
#include "query/delivery_health.h"
#include "query/health_records.h"
#include "query/stragglers.h"

namespace gpuidx::cli {
namespace {

using health::Standing;

// A monitoring check must come back sooner than a query has to.
constexpr int kHealthTimeout = 5;

struct HealthAnswer {
  std::vector<Standing> findings;  // never empty, the most pressing first
  std::string local_cluster;
  bool names_gpus = false;
};

NameSet hosts_in(const Strings& lists) {
  const Strings hosts = expand_hosts(join(lists, ","));
  return {hosts.begin(), hosts.end()};
}

health::Records ask_this_node(const Arguments& arguments, NameSet& nodes) {
  std::string directory = arguments.value("jobs-dir").value_or(from_environment("GPUIDX_JOBS_DIR"));
  if (directory.empty()) directory = kDefaultJobsDirectory;
  if (nodes.empty()) nodes = hosts_in({from_environment("SLURMD_NODENAME")});
  health::Records records = read_local_reports(directory);
  if (records.collectors.empty()) fail("no collector has left a report in {}", directory);
  return records;
}

// A node's own row speaks for its cards, and one without a name is a fault of the store.
void keep_named_gpus(std::set<Gpu> gpus, const NameSet& whole_nodes, HealthAnswer& answer) {
  answer.names_gpus = !gpus.empty();
  if (gpus.empty()) return;
  const std::set<Gpu> wanted = gpus;
  NameSet silent;
  drop_if(answer.findings, [&](const Standing& each) {
    if (each.is_node) silent.insert(each.card.gpu.node);
    if (!each.is_node) gpus.erase(each.card.gpu);
    return !each.is_node &&
           wanted.count(each.card.gpu) + whole_nodes.count(each.card.gpu.node) == 0;
  });
  for (const Gpu& gpu : gpus) {
    if (silent.count(gpu.node) == 0)
      answer.findings.push_back(
          {{"", gpu}, false, health::Action::kUnknown, "its node's collector knows no such GPU"});
  }
}

HealthAnswer ask_health(const Arguments& arguments) {
  Strings named = arguments.list("nodelist");
  std::set<Gpu> gpus;
  for (const std::string& word : arguments.operands()) {
    if (!names_gpu(word)) named.push_back(word);
    for (const Gpu& gpu : names_gpu(word) ? parse_gpus(word) : std::vector<Gpu>()) gpus.insert(gpu);
  }
  const NameSet whole_nodes = hosts_in(named);
  NameSet nodes = whole_nodes;
  for (const Gpu& gpu : gpus) nodes.insert(gpu.node);
  HealthAnswer answer;
  health::Records records;
  if (arguments.has("local")) {
    records = ask_this_node(arguments, nodes);
  } else {
    SiteConfig site = read_site(arguments);
    site.store.timeout_seconds = std::min(site.store.timeout_seconds, kHealthTimeout);
    answer.local_cluster = site.cluster;
    // What the store leaves out may be the very fault.
    const auto store = open_reader(site.store, [&](const std::string& text) {
      answer.findings.push_back({{}, true, health::Action::kUnknown, text});
    });
    if (!store->shows_everyone()) fail("only operators may see the cards' health");
    const NameSet clusters = read_clusters(arguments);
    records = read_health_records(*store, {{}, clusters, nodes});
    add_slow_cards(*store, {{}, clusters, nodes}, records);
    records.capacities = read_all(*store, Kind::kCapacity, {{}, clusters}, capacity_from_json);
  }
  const NameSet excluded = hosts_in(arguments.list("exclude"));
  NameSet unseen = nodes;
  for (Standing& finding : health::assess(records, now())) {
    const std::string node = finding.card.gpu.node;
    unseen.erase(node);
    if ((nodes.empty() || nodes.count(node) != 0) && excluded.count(node) == 0)
      answer.findings.push_back(std::move(finding));
  }
  for (const std::string& node : unseen) {
    if (excluded.count(node) == 0) answer.findings.push_back(health::unheard_node(node));
  }
  keep_named_gpus(gpus, whole_nodes, answer);
  if (answer.findings.empty()) fail("no collector has reported; gpuidx-node records cards' health");
  std::stable_sort(answer.findings.begin(), answer.findings.end(),
                   [](auto& a, auto& b) { return a.action > b.action; });
  return answer;
}

Level level_of(health::Action action) {
  if (action >= health::Action::kReset) return Level::kCritical;
  if (action == health::Action::kUnknown) return Level::kUnknown;
  return action == health::Action::kWatch ? Level::kWarning : Level::kOk;
}

// Empty unless the card should leave service.
std::string drain_reason(const Standing& finding) {
  if (finding.action < health::Action::kReset) return "";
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

std::string standing_to_json(const Standing& finding, const HealthAnswer& answer) {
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
    out.integer_if("xid", event.xid)
        .integer_if("count", event.count)
        .text_if("detail", event.detail)
        .end();
  }
  return out.finish();
}

std::string health_summary(const HealthAnswer& answer) {
  std::map<health::Action, size_t> cards;
  size_t nodes = 0;
  for (const Standing& finding : answer.findings) {
    if (!finding.label().empty()) ++(finding.is_node ? nodes : cards[finding.action]);
  }
  Strings parts;
  for (auto each = cards.rbegin(); each != cards.rend(); ++each) {
    const auto [action, count] = *each;
    const std::string state = action == health::Action::kNone ? "without a reported fault"
                              : action == health::Action::kUnknown
                                  ? "unknown"
                                  : "to " + std::string(action_name(action));
    parts.push_back(counted(count, "GPU") + " " + state);
  }
  if (nodes > 0) parts.push_back(counted(nodes, "node") + " not heard");
  return join(parts, ", ");
}

void print_health_advice(const std::vector<Standing>& shown, const HealthAnswer& answer) {
  health::Action last = health::Action::kNone;
  for (const Standing& finding : shown) {
    if (finding.action == health::Action::kNone) break;
    if (finding.action != last)
      fmt::print("\n{}: {}\n", action_name(finding.action), action_advice(finding.action));
    last = finding.action;
    const std::string drain = drain_line(finding, answer);
    if (!drain.empty()) fmt::print("  {}\n", drain);
  }
}

Fields standing_fields(const Standing& each) {
  return {{{"Cluster"}, each.card.cluster},
          {{"GPU"}, each.label()},
          {{"Action"}, std::string(action_name(each.action))},
          {{"Time"}, each.time != 0 ? format_local_time(each.time) : ""},
          {{"Cause"}, each.cause},
          {{"UUID"}, each.card.uuid},
          {{"Serial"}, each.card.serial},
          {{"Reason"}, drain_reason(each)}};
}

void print_health(const Arguments& arguments, const HealthAnswer& answer) {
  std::vector<Standing> shown;
  NameSet clusters = {""};
  for (const Standing& finding : answer.findings) {
    // A node's own row speaks for its cards.
    const bool is_news =
        finding.is_sick() || (finding.action != health::Action::kNone && !finding.is_unheard);
    if (is_news || arguments.has("all") || answer.names_gpus) shown.push_back(finding);
    clusters.insert(finding.card.cluster);
  }
  Table table(arguments, headings_of(standing_fields({})),
              fmt::format("{}GPU,Action,Time,Cause", clusters.size() > 2 ? "Cluster," : ""));
  const auto to_json = [&](const Standing& each) { return standing_to_json(each, answer); };
  if (!table.tells_story()) return table.print(shown, standing_fields, to_json);
  const Standing& first = answer.findings.at(0);
  const std::string level = upper(level_name(level_of(first.action)));
  const std::string summary = health_summary(answer);
  if (summary.empty()) return fmt::print("{}: {}\n", level, printable(first.cause));
  fmt::print("{}: {}\n", level, summary);
  if (shown.empty()) return;
  fmt::print("\n");
  table.print(shown, standing_fields, to_json);
  print_health_advice(shown, answer);
}

int run_health(const Arguments& arguments) {
  if (Table(arguments, headings_of(standing_fields({}))).listed_fields()) return 0;
  HealthAnswer answer;
  try {
    answer = ask_health(arguments);
  } catch (const Error& error) {
    answer.findings = {{{}, true, health::Action::kUnknown, error.what()}};
  }
  print_health(arguments, answer);
  const Level level = level_of(answer.findings.at(0).action);
  // A node's health check drains it on any other status.
  return arguments.has("local") && level != Level::kCritical ? 0 : static_cast<int>(level);
}

const Registration kHealthCommand({
    "health",
    "which cards need attention now, and what to do",
    "[NODES|GPUS]...",
    {{"health", "sick cards and silent collectors"},
     {"health --all 'gpu[01-04]'", "every card of these nodes"},
     {"health gpu01:2", "one card"},
     {"health --local", "this node alone, for HealthCheckProgram or NHC"}},
    Options{{"all", "a", nullptr, "also list the cards that need nothing"},
            {"nodelist|nodes", "Nw", "HOSTS", "only these nodes, like an operand"},
            {"exclude", "x", "HOSTS", "not these nodes, such as retired ones"},
            {"clusters", "M", "LIST", "only these clusters (default: all)"},
            {"local", "", nullptr, "ask only this node's collector, and no store"},
            {"jobs-dir", "", "DIR",
             "with --local, gpuidx-node's (default: GPUIDX_JOBS_DIR, /run/gpuidx-node)"}} +
        table_options() + store_options(),
    run_health,
    "Exit status: 0 ok, 1 warning (watch), 2 critical (reset, reboot or replace), 3 unknown.\n"
    "With --local it is 2 if a card must leave service, and else 0, so that no node drains for "
    "less.\n"
    "It prints the command that drains a node, and drains nothing itself.",
});

}  // namespace
}  // namespace gpuidx::cli
