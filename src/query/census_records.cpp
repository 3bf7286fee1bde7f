#include "query/census_records.h"

#include "query/holder_map.h"

namespace gpuidx::cli {
namespace {

template <typename Value>
std::vector<Value> read_every(Reader& store, Kind kind, const NameSet& clusters,
                              Value (*from_json)(const json::Value&)) {
  RecordFilter filter;
  filter.clusters = clusters;
  std::vector<Value> values;
  store.records(kind, filter, [&](const json::Value& each) { values.push_back(from_json(each)); });
  return values;
}

}  // namespace

std::vector<Capacity> read_capacity(Reader& store, const NameSet& clusters) {
  return read_every(store, Kind::kCapacity, clusters, capacity_from_json);
}

std::vector<CensusSeries> read_census_series(Reader& store, const NameSet& clusters) {
  return read_every(store, Kind::kCensus, clusters, census_series_from_json);
}

std::vector<Holder> read_holders(Reader& store, const NameSet& clusters) {
  return read_every(store, Kind::kHolder, clusters, holder_from_json);
}

std::vector<Capacity> capacity_of(const LiveCluster& live) {
  std::vector<Capacity> nodes;
  for (const LiveNode& node : live.nodes) {
    nodes.push_back({live.cluster, node.name, live.time, node.is_down, {}});
    for (const NodeGpus& each : node.gpus) nodes.back().gpus[each.type] += each.count;
  }
  return nodes;
}

std::vector<Holder> holders_of(const LiveCluster& live) {
  const GpuMap map = make_gpu_map(live);
  std::vector<Holder> holders;
  for (const MapNode& node : map.nodes) {
    for (const MapGpu& gpu : node.gpus) {
      Holder holder{live.cluster,
                    {node.name, gpu.index},
                    live.time,
                    std::string(state_name(gpu.state)),
                    gpu.type,
                    {},
                    {}};
      for (const MapHolder& each : gpu.holders) {
        holder.jobids.push_back(map.runs[each.run].jobid);
        holder.usernames.push_back(map.runs[each.run].username);
      }
      holders.push_back(std::move(holder));
    }
  }
  return holders;
}

}  // namespace gpuidx::cli
