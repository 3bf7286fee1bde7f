#include <cstdlib>

#include "base/error.h"
#include "base/host_list.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/views/health_text.h"
#include "query/health_records.h"

namespace gpuidx::cli {
namespace {

// A monitoring check must come back sooner than a query has to.
constexpr int kHealthTimeout = 5;

NameSet hosts_in(const Strings& lists) {
  const Strings hosts = expand_hosts(join(lists, ","));
  return {hosts.begin(), hosts.end()};
}

health::Records ask_this_node(const Arguments& arguments, NameSet& nodes) {
  const char* from_hook = std::getenv("GPUIDX_JOBS_DIR");
  const std::string directory =
      arguments.value("jobs-dir")
          .value_or(from_hook != nullptr ? from_hook : kDefaultJobsDirectory);
  const char* own_name = std::getenv("SLURMD_NODENAME");
  if (nodes.empty() && own_name != nullptr) nodes = {own_name};
  health::Records records = read_local_reports(directory);
  if (records.collectors.empty()) fail("no collector has left a report in {}", directory);
  return records;
}

HealthAnswer ask_health(const Arguments& arguments) {
  Strings named = arguments.list("nodelist");
  named.insert(named.end(), arguments.operands().begin(), arguments.operands().end());
  for (const std::string& word : named) {
    if (names_gpu(word)) fail("health takes nodes; for {:.80}, ask gpuidx card", word);
  }
  NameSet nodes = hosts_in(named);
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
    records.capacities = read_all(*store, Kind::kCapacity, clusters, capacity_from_json);
  }
  const NameSet excluded = hosts_in(arguments.list("exclude"));
  NameSet unseen = nodes;
  for (health::Standing& finding : health::assess(records, now())) {
    const std::string node = finding.card.gpu.node;
    unseen.erase(node);
    if ((nodes.empty() || nodes.count(node) != 0) && excluded.count(node) == 0)
      answer.findings.push_back(std::move(finding));
  }
  for (const std::string& node : unseen) {
    if (excluded.count(node) == 0) answer.findings.push_back(health::unheard_node("", node));
  }
  if (answer.findings.empty()) fail("no collector has reported; gpuidx-node records cards' health");
  std::stable_sort(answer.findings.begin(), answer.findings.end(),
                   [](auto& a, auto& b) { return a.action > b.action; });
  return answer;
}

int run_health(const Arguments& arguments) {
  if (make_health_table(arguments).listed_fields()) return 0;
  HealthAnswer answer;
  try {
    answer = ask_health(arguments);
  } catch (const Error& error) {
    answer.findings = {{{}, true, health::Action::kUnknown, error.what()}};
  }
  print_health(arguments, answer);
  return static_cast<int>(answer.level());
}

const Registration kHealthCommand({
    "health",
    "which cards need attention now, and what to do",
    "[NODES]...",
    {{"health", "sick cards and silent collectors"},
     {"health --all 'gpu[01-04]'", "every card of these nodes"},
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
    "It prints the command that drains a node, and drains nothing itself.",
});

}  // namespace
}  // namespace gpuidx::cli
