
#include "query/holder_map.h"

namespace gpuidx {

std::vector<Capacity> capacity_of(const LiveCluster& live) {
  std::vector<Capacity> nodes;
  for (const LiveNode& node : live.nodes) {
    nodes.push_back({live.cluster, node.name, live.time, node.is_down, {}});
    for (const NodeGpus& each : node.gpus) {
      nodes.back().gpus[each.type] += each.count;
      for (const uint32_t index : node.leaked) {
        if (contains(each.busy, index)) nodes.back().leaked[index] = each.type;
      }
    }
  }
  return nodes;
}

std::vector<Capacity> known_capacities(RunQuery& query) {
  auto nodes = read_all(query.store(), Kind::kCapacity, {}, capacity_from_json);
  if (const std::optional<LiveCluster>& live = query.live()) {
    for (Capacity& node : capacity_of(*live)) nodes.push_back(std::move(node));
  }
  return nodes;
}

std::vector<Holder> holders_of(const LiveCluster& live) {
  const HolderMap map = make_holder_map(live);
  std::vector<Holder> holders;
  for (const MapNode& node : map.nodes) {
    for (const MapGpu& gpu : node.gpus) {
      const std::string status(state_name(gpu.state));
      Holder holder{live.cluster, {node.name, gpu.index}, live.time, status, gpu.type, {}, {}};
      for (const MapHolder& each : gpu.holders) {
        holder.jobids.push_back(map.runs[each.run].jobid);
        holder.usernames.push_back(map.runs[each.run].username);
      }
      holders.push_back(std::move(holder));
    }
  }
  return holders;
}

}  // namespace gpuidx
