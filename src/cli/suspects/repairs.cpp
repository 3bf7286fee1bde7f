#include "cli/suspects/repairs.h"

#include "base/error.h"
#include "base/host_list.h"
#include "base/local_time.h"

namespace gpuidx::cli {
namespace {

void add_repair(const std::string& item, const RunFilter& filter, suspects::Repairs& repairs) {
  const size_t at = item.find('@');
  const Time time = parse_local_time(at == std::string::npos ? item : item.substr(at + 1));
  if (time > now()) fail("the repair in '{}' lies in the future", item);
  std::vector<Gpu> gpus;
  Strings nodes;
  if (at == std::string::npos) {
    gpus.assign(filter.gpus.begin(), filter.gpus.end());
    if (gpus.empty()) nodes.assign(filter.nodes.begin(), filter.nodes.end());
  } else if (const std::string what = item.substr(0, at); names_gpu(what)) {
    gpus = parse_gpus(what);
  } else {
    nodes = expand_hosts(what);
  }
  if (gpus.empty() && nodes.empty()) {
    fail("'{}' does not say what was repaired; write n1:2@TIME, or give --gpu or -N", item);
  }
  for (const Gpu& gpu : gpus) repairs.gpus[gpu] = std::max(repairs.gpus[gpu], time);
  for (const std::string& node : nodes) repairs.nodes[node] = std::max(repairs.nodes[node], time);
}

}  // namespace

suspects::Repairs parse_repairs(const Strings& items, const RunFilter& filter) {
  suspects::Repairs repairs;
  // The comma list has cut n1:0,2@TIME in two, so a piece waits for the next one's time.
  const bool names_any = contains(join(items, ""), '@');
  std::string waiting;
  for (const std::string& item : items) {
    waiting += item;
    if (names_any && !contains(item, '@')) {
      waiting += ',';
      continue;
    }
    add_repair(waiting, filter, repairs);
    waiting.clear();
  }
  if (!waiting.empty()) fail("'{}' lacks its @TIME", items.back());
  return repairs;
}

std::vector<Card> repaired_cards(const suspects::Repairs& repairs, const SuspectAnswer& answer,
                                 bool must_be_unique) {
  std::map<std::string, std::set<std::string>> clusters_with;
  for (const auto& repair : repairs.gpus) clusters_with[repair.first.label()];
  for (const auto& repair : repairs.nodes) clusters_with[repair.first];
  std::vector<Card> cards;
  for (const auto& [cluster, examined] : answer.clusters) {
    std::set<Gpu> gpus = examined.gpus;
    for (const std::string& node : examined.unindexed_nodes) {
      if (repairs.nodes.count(node) != 0) gpus.insert({node, 0});
    }
    for (const Gpu& gpu : gpus) {
      if (repairs.of(gpu) == 0) continue;
      cards.push_back({cluster, gpu, repairs.of(gpu), "manual", "", "", ""});
      for (const std::string& name : {gpu.label(), gpu.node}) {
        if (clusters_with.count(name) != 0) clusters_with[name].insert(cluster);
      }
    }
  }
  for (const auto& [name, clusters] : clusters_with) {
    if (clusters.empty()) fail("--repaired names {}, which no run in this window used", name);
    if (must_be_unique && clusters.size() > 1) {
      fail("{} is in the clusters {}; choose one with -M", name,
           join({clusters.begin(), clusters.end()}, " and "));
    }
  }
  return cards;
}

}  // namespace gpuidx::cli
