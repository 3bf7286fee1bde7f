#include "query/holder_map.h"

#include <map>

#include "base/error.h"
#include "base/host_list.h"

namespace gpuidx {
namespace {

constexpr double kShareTolerance = 1e-6;

using MapNodes = std::map<std::pair<std::string, std::string>, MapNode>;

void grow_to(MapNode& node, uint32_t count) {
  while (node.gpus.size() < count) {
    node.gpus.push_back({static_cast<uint32_t>(node.gpus.size()), "", MapGpu::kFree, {}});
  }
}

MapNode& node_in(MapNodes& nodes, const std::string& cluster, const std::string& name) {
  MapNode& node = nodes[{cluster, name}];
  node.cluster = cluster;
  node.name = name;
  return node;
}

MapNodes place_runs(const std::vector<Run>& runs) {
  MapNodes nodes;
  size_t places = 0;
  for (size_t i = 0; i < runs.size(); ++i) {
    for (const GpuHold& hold : runs[i].holds()) {
      if (hold.node.empty()) continue;
      MapNode& node = node_in(nodes, runs[i].cluster, hold.node);
      if (hold.indices.empty()) node.unplaced.push_back({i, hold.gres, hold.weight()});
      for (const uint32_t index : hold.indices) {
        places += 1 + (index - std::min<size_t>(index, node.gpus.size()));
        if (places > kMaxGpusPerRun)
          fail("the map would have over {} GPUs; name some nodes", kMaxGpusPerRun);
        grow_to(node, index + 1);
        MapGpu& gpu = node.gpus[index];
        gpu.state = runs[i].is_drain() ? MapGpu::kDown : MapGpu::kHeld;
        if (!hold.type.empty()) gpu.type = hold.type;
        if (!runs[i].is_drain()) gpu.holders.push_back({i, hold.gres, hold.share.value_or(1)});
      }
    }
  }
  return nodes;
}

// A run whose GPUs are unknown, or known only as a total, may hold any on its nodes.
void place_vague_runs(const std::vector<Run>& runs, MapNodes& nodes) {
  for (size_t i = 0; i < runs.size(); ++i) {
    const Run& run = runs[i];
    const bool has_total = std::any_of(run.holds().begin(), run.holds().end(),
                                       [](const GpuHold& hold) { return hold.node.empty(); });
    if (run.gpu_alloc && !has_total) continue;
    for (const std::string& name : expand_hosts(run.nodes)) {
      if (!has_total && nodes.count({run.cluster, name}) == 0) continue;
      node_in(nodes, run.cluster, name).unplaced.push_back({i, "gpu", 0});
    }
  }
}

void mark_free_gpus(MapNode& node, MapGpu::State state) {
  for (MapGpu& gpu : node.gpus) {
    if (gpu.state == MapGpu::kFree) gpu.state = state;
  }
}

// Slurm names the types of busy GPUs only. Where one type has GPUs left, the others are those.
void name_remaining_type(MapNode& node, const LiveNode& live) {
  Strings left;
  for (const NodeGpus& gpus : live.gpus) {
    uint32_t named = 0;
    for (MapGpu& gpu : node.gpus) {
      if (lower(gpu.type) != lower(gpus.type)) continue;
      gpu.type = gpus.type;
      ++named;
    }
    if (!gpus.type.empty()) node.types.push_back(gpus.type);
    if (gpus.type.empty() || named < gpus.count) left.push_back(gpus.type);
  }
  for (MapGpu& gpu : node.gpus) {
    if (left.size() == 1 && gpu.type.empty()) gpu.type = left[0];
  }
}

void mark_busy_gpus(MapNode& node, const LiveNode& live) {
  int64_t unexplained = 0;
  for (const NodeGpus& gpus : live.gpus) {
    unexplained += gpus.busy_count;
    for (const uint32_t index : gpus.busy) {
      grow_to(node, index + 1);
      MapGpu& gpu = node.gpus[index];
      if (gpu.type.empty()) gpu.type = gpus.type;
      if (gpu.state == MapGpu::kFree) gpu.state = MapGpu::kInUse;
    }
  }
  int64_t free = 0;
  for (MapGpu& gpu : node.gpus) {
    const bool is_whole =
        gpu.holders.empty() ? gpu.state != MapGpu::kFree : gpu.holders[0].gres == "gpu";
    unexplained -= is_whole;
    if (const auto shared = live.shared.find(gpu.index); shared != live.shared.end()) {
      double seen = 0;
      for (const MapHolder& holder : gpu.holders) seen += holder.share;
      if (gpu.holders.empty() || shared->second.share > seen + kShareTolerance) {
        gpu.state = MapGpu::kInUse;
      }
    }
    free += gpu.state == MapGpu::kFree;
  }
  if (unexplained > 0 || live.has_unplaced_shares) {
    mark_free_gpus(node, unexplained >= free ? MapGpu::kInUse : MapGpu::kUnknown);
  }
  for (const uint32_t index : live.leaked) node.gpus[index].state = MapGpu::kLeaked;
  if (live.is_down) mark_free_gpus(node, MapGpu::kDown);
}

std::vector<MapNode> in_order(MapNodes nodes) {
  std::vector<MapNode> ordered;
  for (auto& entry : nodes) ordered.push_back(std::move(entry.second));
  std::sort(ordered.begin(), ordered.end(), [](const MapNode& a, const MapNode& b) {
    return a.cluster != b.cluster ? a.cluster < b.cluster : natural_less(a.name, b.name);
  });
  return ordered;
}

}  // namespace

const StateLook& look_of(MapGpu::State state) {
  static constexpr StateLook kLooks[] = {
      {"free", ".", "free", "spare"},
      {"held", "", "held", ""},
      {"in_use", "*", "in use by a hidden or starting job", "hidden"},
      {"down", "x", "down or drained", "down"},
      {"unknown", "?", "not known", "unknown"},
      {"leaked", "L", "leaked", "unused"}};
  return kLooks[state];
}

HolderMap make_holder_map(const LiveCluster& live) {
  MapNodes nodes = place_runs(live.runs);
  for (const LiveNode& each : live.nodes) {
    MapNode& node = node_in(nodes, live.cluster, each.name);
    node.state = each.state;
    grow_to(node, each.gpu_count());
    mark_busy_gpus(node, each);
    name_remaining_type(node, each);
  }
  place_vague_runs(live.runs, nodes);
  for (auto& [key, node] : nodes) {
    if (node.state.empty()) mark_free_gpus(node, MapGpu::kUnknown);  // the node is hidden
  }
  return {live.time, live.runs, in_order(std::move(nodes))};
}

std::set<Gpu> hidden_gpus(const LiveCluster& live) {
  std::set<Gpu> hidden;
  for (const MapNode& node : make_holder_map(live).nodes) {
    for (const MapGpu& gpu : node.gpus) {
      if (gpu.state == MapGpu::kInUse || gpu.state == MapGpu::kUnknown)
        hidden.insert({node.name, gpu.index});
    }
  }
  return hidden;
}

std::string advice_on_leaks(const HolderMap& map) {
  Strings labels;
  for (const MapNode& node : map.nodes) {
    for (const MapGpu& gpu : node.gpus) {
      if (gpu.state == MapGpu::kLeaked) labels.push_back(Gpu{node.name, gpu.index}.label());
    }
  }
  if (labels.empty()) return "";
  return fmt::format(
      "Slurm has leaked {} ({:.200}): no job holds a leaked GPU, and none can get it until an "
      "administrator runs scontrol reconfigure",
      counted(labels.size(), "GPU"), join(labels, ","));
}

HolderMap make_holder_map(Time time, std::vector<Run> runs, const NodesByCluster& nodes) {
  MapNodes placed = place_runs(runs);
  for (const auto& [cluster, listed] : nodes) {
    for (const LiveNode& each : listed) {
      MapNode& node = node_in(placed, cluster, each.name);
      grow_to(node, each.gpu_count());
      name_remaining_type(node, each);
    }
  }
  place_vague_runs(runs, placed);
  for (auto& [key, node] : placed) {
    if (!node.unplaced.empty()) mark_free_gpus(node, MapGpu::kUnknown);
  }
  return {time, std::move(runs), in_order(std::move(placed))};
}

}  // namespace gpuidx
