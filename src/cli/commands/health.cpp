#include "base/error.h"
#include "base/host_list.h"
#include "base/settings.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/health/views.h"
#include "cli/views/drain.h"
#include "query/fleet.h"
#include "query/health_records.h"

namespace gpuidx::cli {
namespace {

using health::Standing;

// A monitoring check must come back sooner than a query has to.
constexpr int kHealthTimeout = 5;
constexpr const char* kOnlyOperators = "only operators may see the cards' health";

NameSet hosts_in(const Strings& lists) {
  const Strings hosts = expand_hosts(join(lists, ","));
  return {hosts.begin(), hosts.end()};
}

// The nodes and GPUs that were named; all, if none was.
struct HealthScope {
  NameSet whole_nodes;
  std::set<Gpu> gpus;
  NameSet nodes;  // of both
  NameSet excluded;

  explicit HealthScope(const Arguments& arguments) : excluded(hosts_in(arguments.list("exclude"))) {
    Strings named = arguments.list("nodelist");
    for (const std::string& word : arguments.operands()) {
      if (!names_gpu(word)) named.push_back(word);
      for (const Gpu& gpu : names_gpu(word) ? parse_gpus(word) : std::vector<Gpu>())
        gpus.insert(gpu);
    }
    if (arguments.has("local") && named.empty() && gpus.empty())
      named = {from_environment("SLURMD_NODENAME")};
    nodes = whole_nodes = hosts_in(named);
    for (const Gpu& gpu : gpus) nodes.insert(gpu.node);
  }

  // A node's own row speaks for its cards.
  bool has(const Gpu& gpu, bool is_node) const {
    return allows(nodes, gpu.node) && excluded.count(gpu.node) == 0 &&
           (is_node || nodes.empty() || gpus.count(gpu) + whole_nodes.count(gpu.node) != 0);
  }
};

std::vector<Standing> ask_this_node(const Arguments& arguments) {
  const std::string directory = arguments.value("jobs-dir").value_or(usual_jobs_directory());
  const health::Records records = read_local_reports(directory);
  if (records.collectors.empty()) fail("no collector has left a report in {}", directory);
  std::vector<Standing> standings = health::assess(records, now());
  for (Standing& each : standings) {
    if (!each.is_node && is_marked_drained(directory, each.card.gpu)) each.outage.emplace();
  }
  return standings;
}

std::vector<Standing> ask_the_store(const Arguments& arguments, const HealthScope& scope,
                                    HealthAnswer& answer) {
  SiteConfig site = read_site(arguments);
  site.store.timeout_seconds = std::min(site.store.timeout_seconds, kHealthTimeout);
  answer.local_cluster = site.cluster;
  // What the store leaves out may be the very fault.
  const auto store = open_reader(site.store, [&](const std::string& text) {
    answer.findings.push_back({{}, true, health::Action::kUnknown, text});
  });
  if (!store->shows_everyone()) fail("{}", kOnlyOperators);
  const NameSet clusters = read_clusters(arguments);
  const SuspectAnswer suspects =
      arguments.has("no-suspects") ? SuspectAnswer() : usual_suspects(*store, clusters);
  return look_at_fleet(
      *store, {clusters, scope.nodes, ask_for_service(site, *store, clusters), suspects.rows});
}

HealthAnswer ask_health(const Arguments& arguments) {
  const HealthScope scope(arguments);
  HealthAnswer answer{{}, "", arguments.has("all") || !scope.gpus.empty()};
  NameSet unseen_nodes = scope.nodes;
  std::set<Gpu> unseen_gpus = scope.gpus;
  NameSet silent;
  for (Standing& each : arguments.has("local") ? ask_this_node(arguments)
                                               : ask_the_store(arguments, scope, answer)) {
    const Gpu gpu = each.card.gpu;
    unseen_nodes.erase(gpu.node);
    if (each.is_unheard) silent.insert(gpu.node);
    if (!each.is_node) unseen_gpus.erase(gpu);
    if (scope.has(gpu, each.is_node)) answer.findings.push_back(std::move(each));
  }
  for (const std::string& node : unseen_nodes) {
    if (scope.excluded.count(node) == 0) answer.findings.push_back(health::unheard_node(node));
  }
  for (const Gpu& gpu : unseen_gpus) {
    if (silent.count(gpu.node) + unseen_nodes.count(gpu.node) == 0)
      answer.findings.push_back(
          {{"", gpu}, false, health::Action::kUnknown, "its node's collector knows no such GPU"});
  }
  if (answer.findings.empty()) fail("no collector has reported; gpuidx-node records cards' health");
  health::sort_by_urgency(answer.findings);
  return answer;
}

int tell_what_happened(const Arguments& arguments) {
  if (Table(arguments, happening_columns()).listed_fields()) return 0;
  if (arguments.has("local")) fail("--local knows only the present; leave out -S, or --local");
  const HealthScope scope(arguments);
  RunFilter filter{read_filter(arguments, 0).window, read_clusters(arguments)};
  filter.nodes = scope.nodes;
  RunQuery query(read_site(arguments), filter);
  if (!query.store().shows_everyone()) fail("{}", kOnlyOperators);
  std::vector<Happening> happenings = find_happenings(query, arguments.has("all"));
  drop_if(happenings, [&](const Happening& each) {
    return !scope.has(each.event.gpu, each.action && !each.action->gpu_index);
  });
  print_happenings(arguments, happenings, filter.window);
  return 0;
}

int run_health(const Arguments& arguments) {
  if (arguments.has("starttime")) return tell_what_happened(arguments);
  if (arguments.has("endtime")) fail("-E needs -S");
  if (Table(arguments, standing_columns()).listed_fields()) return 0;
  HealthAnswer answer;
  try {
    answer = ask_health(arguments);
  } catch (const Error& error) {
    answer.findings = {{{}, true, health::Action::kUnknown, error.what()}};
  }
  print_health(arguments, answer);
  // A node's health check drains it on any other status.
  return arguments.has("local") && answer.level() != Level::kCritical
             ? 0
             : static_cast<int>(answer.level());
}

const Registration kHealthCommand({
    "health",
    "which cards need attention now, and what to do",
    "[NODES|GPUS]...",
    {{"health", "sick cards, suspects, and what is out of service"},
     {"health -S now-3days", "what happened over the weekend, and to which jobs"},
     {"health --all 'gpu[01-04]'", "every card of these nodes"},
     {"health gpu01:2", "one card"},
     {"health --local", "this node alone, for HealthCheckProgram or NHC"}},
    Options{{"all", "a", nullptr,
             "also the cards that need nothing; with -S, the Xids that programs cause"},
            {"nodelist|nodes", "Nw", "HOSTS", "only these nodes, like an operand"},
            {"exclude", "x", "HOSTS", "not these nodes, such as retired ones"},
            kNoSuspectsOption,
            {"local", "", nullptr, "ask only this node's collector, and no store"},
            {"jobs-dir", "", "DIR",
             "with --local, gpuidx-node's (default: GPUIDX_JOBS_DIR, /run/gpuidx-node)"}} +
        window_options() + table_options() + store_options(),
    run_health,
    "Exit status: 0 ok, 1 warning (watch), 2 critical (a card must leave service), 3 unknown.\n"
    "What is drained already counts as ok. With --local it is 2 or 0, so that no node drains for\n"
    "less. With -S it is 0. It prints the command that drains a card, and drains nothing itself.",
});

}  // namespace
}  // namespace gpuidx::cli
