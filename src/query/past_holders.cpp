#include "query/holder_map.h"

#include <fmt/format.h>

#include "base/host_list.h"
#include "base/warnings.h"

namespace gpuidx {
namespace {

// How far to look for a GPU's next holder.
constexpr Time kLookAhead = 7 * kDay;

// Without slurmctld's list of nodes, those that were named are known only from their history.
NodesByCluster nodes_from_history(Reader& store, const NameSet& clusters, const NameSet& names,
                                  const std::set<Gpu>& named) {
  std::map<std::string, std::map<std::string, uint32_t>> counts;
  RunFilter ever{{}, clusters};
  ever.nodes = names;
  store.runs(ever, Detail::kBrief, [&](const Run& run) {
    for (const GpuHold& hold : run.holds()) {
      if (names.count(hold.node) == 0) continue;
      uint32_t& count = counts[run.cluster][hold.node];
      count = std::max(count, hold.indices.empty() ? hold.count : hold.indices.back() + 1);
    }
  });
  NodesByCluster nodes;
  for (const auto& [cluster, by_name] : counts) {
    for (auto [name, count] : by_name) {
      for (const Gpu& gpu : named) {
        if (gpu.node == name) count = std::max(count, gpu.index + 1);
      }
      LiveNode& node = nodes[cluster].emplace_back();
      node.name = name;
      node.gpus = {{"", count, 0, {}}};
    }
  }
  return nodes;
}

// Until when every run that ended from `time` on is either in the answer or known to be on its way.
Time known_until(RunQuery& query, const std::string& cluster, Time time) {
  const Time hole = query.coverage().first_hole(cluster, time);
  const std::optional<Time> delivered = query.coverage().delivered_through(cluster);
  const std::optional<LiveCluster>& live = query.live();
  const bool is_asked = live && live->cluster == cluster;
  if (is_asked && !live->hides_jobs &&
      live->remembers_since <= std::max(time, delivered.value_or(0)))
    return hole;
  if (delivered) return std::min(hole, *delivered);
  // With job_index_only the sender is silent, but its records come in order. An archive has none.
  const SiteConfig& site = query.site();
  const bool is_fed = cluster == site.cluster &&
                      (is_asked ? !site.spool.empty() : is_own_store(site, query.store()));
  return is_fed ? now() : kEndOfTime;
}

// A run that the answer lacks would have held its GPUs from `time` until `until` at least, so a GPU
// that another run got in between was not one of them.
std::set<Gpu> taken_between(RunQuery& query, const std::string& cluster, Time time, Time until) {
  std::set<Gpu> taken;
  if (until <= time) return taken;
  RunFilter later = query.filter();
  later.clusters = {cluster};
  later.window = {time, std::min(until - 1, time + kLookAhead)};
  query.store().runs(later, Detail::kBrief, [&](const Run& run) {
    for (const GpuHold& hold : run.holds()) {
      if (hold.share || run.start < time) continue;
      for (const uint32_t index : hold.indices) taken.insert({hold.node, index});
    }
  });
  return taken;
}

// Says of each GPU of one cluster whether a run that the answer lacks may have held it.
std::function<bool(const Gpu&)> doubts_of(RunQuery& query, const std::string& cluster, Time time) {
  const Time until = known_until(query, cluster, time);
  bool doubts_all = until != kEndOfTime;
  const std::set<Gpu> proven =
      doubts_all ? taken_between(query, cluster, time, until) : std::set<Gpu>();
  std::set<Gpu> hidden;  // now, by a job that may have held them then
  NameSet nodes;         // of runs that are on their way
  if (const auto& live = query.live(); live && live->cluster == cluster) {
    if (live->hides_jobs) hidden = hidden_gpus(*live);
    doubts_all |= live->hides_jobs && live->hides_nodes;
    for (const Run& run : query.on_the_way()) {
      doubts_all |= run.nodes.empty();
      for (std::string& name : expand_hosts(run.nodes)) nodes.insert(std::move(name));
    }
  }
  return [=](const Gpu& gpu) {
    return proven.count(gpu) == 0 && (doubts_all || hidden.count(gpu) + nodes.count(gpu.node) != 0);
  };
}

NodesByCluster known_nodes(RunQuery& query, const std::set<Gpu>& named) {
  const std::optional<LiveCluster>& live = query.live();
  NodesByCluster nodes;
  NameSet unlisted = query.filter().nodes;
  for (size_t i = 0; live && i < live->nodes.size(); ++i) unlisted.erase(live->nodes[i].name);
  if (!unlisted.empty())
    nodes = nodes_from_history(query.store(), query.filter().clusters, unlisted, named);
  if (live) {
    std::vector<LiveNode>& own = nodes[live->cluster];
    own.insert(own.end(), live->nodes.begin(), live->nodes.end());
  }
  return nodes;
}

}  // namespace

HolderMap past_holders(RunQuery& query, const std::set<Gpu>& named) {
  const Time time = query.filter().window.from;
  std::vector<Run> runs;
  query.for_each(Detail::kBrief, [&](const Run& run) {
    // The second in which a GPU changes hands belongs to its new holder.
    if (run.is_live() || run.end > time || (run.elapsed() == 0 && !run.nodes.empty()))
      runs.push_back(run);
  });
  HolderMap map = make_holder_map(time, std::move(runs), known_nodes(query, named));

  const NameSet& asked = query.filter().nodes;
  std::map<std::string, std::function<bool(const Gpu&)>> by_cluster;
  NameSet doubted;
  for (MapNode& node : map.nodes) {
    if (!asked.empty() && asked.count(node.name) == 0) continue;
    auto& doubts = by_cluster[node.cluster];
    if (!doubts) doubts = doubts_of(query, node.cluster, time);
    for (MapGpu& gpu : node.gpus) {
      if (gpu.state != MapGpu::kFree || !doubts({node.name, gpu.index})) continue;
      gpu.state = MapGpu::kUnknown;
      doubted.insert(node.name);
    }
  }
  if (!doubted.empty()) {
    warn(fmt::format(
        "some GPUs of {:.200} show as unknown, not free: a run that held them may be missing",
        fold_hosts({doubted.begin(), doubted.end()})));
  }
  return map;
}

}  // namespace gpuidx
