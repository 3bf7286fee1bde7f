#include <unistd.h>
#include "analysis/health/findings.h"
#include "base/error.h"
#include "base/host_list.h"
#include "base/local_time.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/output/watch.h"
#include "cli/views/who_output.h"
#include "cluster/viewer.h"
#include "query/health_records.h"
#include "query/holder_map.h"
#include "query/runs.h"

namespace gpuidx::cli {
namespace {

// The nodes and GPUs that were named; all, if none was.
struct WhoScope {
  NameSet nodes;
  std::set<Gpu> gpus;
  NameSet clusters;

  explicit WhoScope(const Arguments& arguments) {
    Strings words = arguments.list("nodelist");
    for (const std::string& operand : arguments.operands()) {
      if (split_list(operand).empty()) fail("'{}' is neither a node nor a GPU", operand);
      words.push_back(operand);
    }
    for (const std::string& word : words) add(word);
    if (arguments.has("gpu")) add_gpus(join(arguments.list("gpu"), ","));
    clusters = read_clusters(arguments);
  }

  bool is_everything() const { return nodes.empty() && gpus.empty(); }

  NameSet all_nodes() const {
    NameSet names = nodes;
    for (const Gpu& gpu : gpus) names.insert(gpu.node);
    return names;
  }

 private:
  void add_gpus(const std::string& text) {
    for (const Gpu& gpu : parse_gpus(text)) gpus.insert(gpu);
  }

  // n1,n2:0,3 is one node and two GPUs.
  void add(const std::string& word) {
    Strings gpu_items;
    for (const std::string& item : split_list(word)) {
      const bool is_index = item.find_first_not_of("0123456789-") == item.npos;
      if (names_gpu(item) || (is_index && !gpu_items.empty())) {
        gpu_items.push_back(item);
      } else {
        for (std::string& name : expand_hosts(item)) nodes.insert(std::move(name));
      }
    }
    if (!gpu_items.empty()) add_gpus(join(gpu_items, ","));
  }
};

struct WhoAnswer {
  HolderMap map;
  health::CardHistory cards;
};

WhoAnswer with_cards(HolderMap map, const health::Records& records) {
  std::map<std::pair<std::string, Gpu>, health::Action> sick;
  for (const health::Standing& finding : health::assess(records, map.time)) {
    if (finding.is_sick() && !finding.is_node)
      sick[{finding.card.cluster, finding.card.gpu}] = finding.action;
  }
  for (MapNode& node : map.nodes) {
    for (MapGpu& gpu : node.gpus) {
      const auto found = sick.find({node.cluster, {node.name, gpu.index}});
      if (found != sick.end()) gpu.health = action_name(found->second);
    }
  }
  return {std::move(map), health::CardHistory(records)};
}

// The store adds only the cards here, so the answer does not depend on it.
WhoAnswer who_now(const Arguments& arguments, const WhoScope& scope) {
  const std::optional<SlurmConf> conf = find_cluster_settings();
  if (!conf) fail("the present is asked of slurmctld, but there is no slurm.conf here; give --at");
  const std::string cluster = lower(conf->get("clustername"));
  if (!scope.clusters.empty() && scope.clusters.count(cluster) == 0) {
    fail("only the slurmctld of {} can be asked from here; give --at", cluster);
  }
  health::Records records;
  bool is_foreign = false;
  try {
    const SiteConfig site = load_site_config(arguments.value("store"), conf);
    const auto store = open_reader(site.store, warn_incomplete);
    is_foreign = arguments.has("store") && !is_own_store(site, *store);
    records = read_present_health(*store, {cluster}, scope.all_nodes());
  } catch (const Error& error) {
    if (arguments.has("store")) throw;
    warn(fmt::format("UUIDs and PCI addresses are missing: {}", error.what()));
  }
  if (is_foreign) fail("that store is not of {}, whose slurmctld is here; give --at", cluster);
  const LiveCluster live = ask_controller(*conf);
  if (live.hides_nodes) warn("PrivateData hides the nodes, so only the GPUs of jobs are shown");
  return with_cards(make_holder_map(live), records);
}

WhoAnswer who_then(const Arguments& arguments, const WhoScope& scope, Time time) {
  if (time > now()) fail("--at {} is in the future", format_local_time(time));
  RunFilter filter{{time, time}, scope.clusters};
  filter.nodes = scope.all_nodes();
  RunQuery query(read_site(arguments), filter);
  const health::Records records =
      read_health_records(query.store(), {{0, time}, filter.clusters, filter.nodes});
  return with_cards(past_holders(query, scope.gpus), records);
}

// Throws Error for a name that is not on the map.
void narrow(HolderMap& map, const WhoScope& scope) {
  if (scope.is_everything()) return;
  NameSet unknown_nodes = scope.nodes;
  std::set<Gpu> unknown_gpus = scope.gpus;
  std::vector<MapNode> kept;
  for (MapNode& node : map.nodes) {
    const bool is_whole = scope.nodes.count(node.name) != 0;
    unknown_nodes.erase(node.name);
    for (MapGpu& gpu : std::exchange(node.gpus, {})) {
      unknown_gpus.erase({node.name, gpu.index});
      if (is_whole || scope.gpus.count({node.name, gpu.index}) != 0) node.gpus.push_back(gpu);
    }
    if (is_whole || !node.gpus.empty()) kept.push_back(std::move(node));
  }
  map.nodes = std::move(kept);
  if (!unknown_gpus.empty()) fail("unknown GPU {}", unknown_gpus.begin()->label());
  if (unknown_nodes.empty()) return;
  // A job's host list may well have some nodes without GPUs.
  const std::string message = fmt::format("no GPUs are known on {:.200}",
                                          fold_hosts({unknown_nodes.begin(), unknown_nodes.end()}));
  if (map.nodes.empty()) throw Error(message);
  warn(message);
}

void keep_own_gpus(HolderMap& map) {
  const std::string me = name_of_user(getuid());
  const auto is_others = [&](const MapHolder& holder) {
    return map.runs[holder.run].username != me;
  };

  for (MapNode& node : map.nodes) {
    drop_if(node.unplaced, is_others);
    for (MapGpu& gpu : std::exchange(node.gpus, {})) {
      drop_if(gpu.holders, is_others);
      if (!gpu.holders.empty()) node.gpus.push_back(std::move(gpu));
    }
  }
}

bool is_too_wide(const HolderMap& map) {
  constexpr size_t kWidestGrid = 256;
  return std::any_of(map.nodes.begin(), map.nodes.end(),
                     [](const MapNode& node) { return node.gpus.size() > kWidestGrid; });
}

int run_who(const Arguments& arguments) {
  if (make_who_table(arguments).listed_fields()) return 0;
  const WhoScope scope(arguments);
  const auto at = arguments.value("at");
  WhoAnswer answer =
      at ? who_then(arguments, scope, parse_local_time(*at)) : who_now(arguments, scope);
  narrow(answer.map, scope);
  if (arguments.has("me")) keep_own_gpus(answer.map);
  const bool wants_list = !make_who_table(arguments).tells_story() || arguments.has("me") ||
                          arguments.has("format") || arguments.has("list") || !scope.gpus.empty() ||
                          is_too_wide(answer.map);
  if (wants_list) {
    print_gpu_list(arguments, answer.map, answer.cards);
  } else if (scope.is_everything()) {
    print_gpu_grid(answer.map);
    print_gpu_holders(answer.map);
  } else {
    print_gpu_grid(answer.map);
    fmt::print("\n");
    print_gpu_list(arguments, answer.map, answer.cards);
  }
  if (const std::string advice = advice_on_leaks(answer.map); !advice.empty()) warn(advice);
  return 0;
}

const Registration kWho({
    "who",
    "who holds each GPU now, or held it then",
    "[GPU|NODES]...",
    {{"who", "a map of every node and index"},
     {"who n1:2 --at 03:10", "who held this GPU at ten past three"},
     {"who 'gpu[01-04]'", "these nodes, with their cards"},
     {"who --watch", "keep the map up to date"}},
    Options{{"at", "", "TIME", "a past moment: 03:10, 2026-03-02T03:14, now-2hours"},
            {"list", "l", nullptr, "a row for each GPU in place of the map"},
            kMeOption,
            {"gpu", "", "LIST", "only these GPUs, like an operand"},
            {"nodelist|nodes", "Nw", "HOSTS", "only these nodes, like an operand"},
            {"clusters", "M", "LIST", "with --at, only these clusters"}} +
        watch_options() + table_options() + store_options(),
    run_who,
    "The map's columns are Slurm's IDX, which is not a device number. A GPU whose job is hidden\n"
    "from you shows as in use. A ! marks a sick card; its absence does not say that one is well.",
});

}  // namespace
}  // namespace gpuidx::cli
