#include "cluster/controller_view.h"

#include <set>

#include "base/error.h"
#include "base/host_list.h"
#include "cluster/gres_text.h"

namespace gpuidx {
namespace {

using GresItems = std::vector<GresItem>;

struct ParsedNode {
  LiveNode node;
  GresItems configured;
  GresItems used;
  uint64_t visible_units = 0;  // shards and MPS of the jobs that we see
};

using ParsedNodes = std::map<std::string, ParsedNode>;

NodeGpus& gpus_of_type(LiveNode& node, const std::string& type) {
  for (NodeGpus& gpus : node.gpus) {
    if (gpus.type == type) return gpus;
  }
  return node.gpus.emplace_back(NodeGpus{type, 0, 0, {}});
}

ParsedNode parse_node(NodeView view) {
  ParsedNode parsed{std::move(view.node), parse_gres(view.gres, kNodeIndexListBytes),
                    parse_gres(view.gres_used, kNodeIndexListBytes)};
  LiveNode& node = parsed.node;
  for (const GresItem& item : parsed.configured) {
    if (!item.is_shared() && item.count > 0) gpus_of_type(node, item.type).count += item.count;
  }
  const bool is_uniform = node.gpus.size() == 1;
  for (const GresItem& item : parsed.used) {
    if (item.is_shared() || item.count == 0) continue;
    // gres.conf may name types that slurm.conf leaves out, and the reverse.
    NodeGpus& gpus = is_uniform ? node.gpus[0] : gpus_of_type(node, item.type);
    gpus.busy_count += item.count;
    gpus.busy.insert(gpus.busy.end(), item.indices.begin(), item.indices.end());
    std::sort(gpus.busy.begin(), gpus.busy.end());
  }
  return parsed;
}

// A job's own label is wrong where types are interleaved, so only the node is believed.
std::optional<std::string> type_at(const ParsedNode& parsed, uint32_t index) {
  for (const GresItem& item : parsed.used) {
    if (!item.type.empty() && contains(item.indices, index)) return item.type;
  }
  if (parsed.node.gpus.size() == 1) return parsed.node.gpus[0].type;
  return std::nullopt;
}

// Gathers the holds of one job on one node.
class HoldReader {
 public:
  HoldReader(Run& run, std::string node, ParsedNode* parsed)
      : run_(run), node_(std::move(node)), parsed_(parsed) {}

  void read(const GresItems& items) {
    for (const GresItem& item : items) {
      // With no_consume, a job has the indices of its GPUs and a count of 0.
      if (!item.is_shared()) {
        read_whole(item);
      } else if (item.count > 0) {
        read_shares(item);
      }
    }
    for (auto& [type, indices] : by_type_) {
      std::sort(indices.begin(), indices.end());
      add("gpu", type).indices = indices;
    }
  }

 private:
  GpuHold& add(const std::string& gres, const std::string& type) {
    return run_.gpu_alloc->emplace_back(GpuHold{node_, gres, type, {}, 0, std::nullopt, 0});
  }

  std::string type_of(uint32_t index) {
    const auto type = parsed_ != nullptr ? type_at(*parsed_, index) : std::nullopt;
    if (!type) run_.note_incomplete("slurmctld does not show the type of every GPU");
    return type.value_or("");
  }

  std::string only_type() const {
    return parsed_ != nullptr && parsed_->node.gpus.size() == 1 ? parsed_->node.gpus[0].type : "";
  }

  void read_whole(const GresItem& item) {
    for (const uint32_t index : item.indices) by_type_[type_of(index)].push_back(index);
    if (item.indices.size() >= item.count) return;
    if (item.has_indices) run_.note_incomplete("slurmctld cuts long lists of indices");
    add("gpu", item.has_indices || item.type.empty() ? only_type() : item.type).count =
        item.count - item.indices.size();
  }

  // Before 23.11 Slurm tells only the node's total, not how its GPUs divide it.
  double share_by_total(const GresItem& item) {
    uint64_t total = 0;
    uint32_t gpus = 0;
    if (parsed_ != nullptr) {
      gpus = parsed_->node.gpu_count();
      for (const GresItem& each : parsed_->configured) {
        total += each.name == item.name ? each.count : 0;
      }
    }
    if (total == 0 || gpus == 0) {
      run_.note_incomplete("slurmctld does not show its share of the GPU");
      return 0;
    }
    if (gpus > 1) run_.note_incomplete("its share assumes that the node's GPUs are divided alike");
    return std::min(1.0, static_cast<double>(item.count) * gpus / static_cast<double>(total));
  }

  void read_shares(const GresItem& item) {
    if (parsed_ != nullptr) parsed_->visible_units += item.count;
    const auto add_share = [&](const Indices& one_or_none, uint64_t units, double share) {
      GpuHold& hold = add(item.name, one_or_none.empty() ? only_type() : type_of(one_or_none[0]));
      hold.indices = one_or_none;
      hold.count = one_or_none.empty() ? 1 : 0;
      hold.units = units;
      hold.share = std::min(share, 1.0);
    };
    for (uint32_t index = 0; index < item.portions.size(); ++index) {
      const auto [used, total] = item.portions[index];
      if (used > 0)
        add_share({index}, used, static_cast<double>(used) / static_cast<double>(total));
    }
    if (!item.portions.empty()) return;
    add_share(item.indices.size() == 1 ? item.indices : Indices(), item.count,
              share_by_total(item));
  }

  Run& run_;
  std::string node_;
  ParsedNode* parsed_;
  std::map<std::string, Indices> by_type_;
};

// False if the node says that some of these GPUs are not held by anyone.
bool node_confirms(const ParsedNode& parsed, const GresItems& items) {
  uint64_t busy_count = 0;
  std::set<uint32_t> busy;
  for (const NodeGpus& gpus : parsed.node.gpus) {
    busy_count += gpus.busy_count;
    busy.insert(gpus.busy.begin(), gpus.busy.end());
  }
  uint64_t held = 0;
  for (const GresItem& item : items) {
    if (item.is_shared() || item.count == 0) continue;
    held += item.count;
    for (const uint32_t index : item.indices) {
      if (busy.size() == busy_count && busy.count(index) == 0) return false;
    }
  }
  return held <= busy_count;
}

// Why the job's entries cannot be matched with its nodes; empty if they can. Slurm does not shift
// them when a job loses a node without GPUs, nor the amounts of shards when it loses any.
std::string why_unplaceable(const JobView& job, const Strings& hosts,
                            const std::vector<GresItems>& entries, const ParsedNodes& nodes) {
  constexpr const char* kResized = "slurmctld's list of its GPUs is out of step after a resize";
  if (entries.size() != hosts.size()) {
    return job.was_resized ? kResized : "slurmctld does not list its GPUs by node";
  }
  if (job.node_order.empty() && std::set(job.gres.begin(), job.gres.end()).size() > 1) {
    return "slurmctld does not show the order of its nodes";
  }
  for (size_t i = 0; job.was_resized && i < hosts.size(); ++i) {
    const auto node = nodes.find(hosts[i]);
    if (node != nodes.end() && !node_confirms(node->second, entries[i])) return kResized;
    for (const GresItem& item : entries[i]) {
      if (!item.portions.empty()) return kResized;
    }
  }
  return "";
}

// Nothing if the job has shares, whose totals do not say how many GPUs they touch.
std::optional<GpuAllocation> job_wide_total(const std::string& gres_total) {
  GpuHold total;
  for (const GresItem& item : parse_gres(gres_total, kJobIndexListBytes)) {
    if (item.is_shared() && item.count > 0) return std::nullopt;
    total.count += item.count;
  }
  return total.count > 0 ? GpuAllocation{total} : GpuAllocation();
}

void read_job_gpus(JobView& job, ParsedNodes& nodes) {
  Run& run = job.run;
  std::vector<GresItems> entries;
  bool has_gpus = !parse_gres(job.gres_total, kJobIndexListBytes).empty();
  for (const std::string& text : job.gres) {
    has_gpus |= !entries.emplace_back(parse_gres(text, kJobIndexListBytes)).empty();
  }
  run.gpu_alloc.emplace();
  if (!has_gpus) return;
  const Strings hosts = job.node_order.empty() ? expand_hosts(run.nodes) : job.node_order;
  if (const std::string reason = why_unplaceable(job, hosts, entries, nodes); !reason.empty()) {
    run.note_incomplete(reason);
    run.gpu_alloc = job_wide_total(job.gres_total);
    return;
  }
  for (size_t i = 0; i < hosts.size(); ++i) {
    const auto node = nodes.find(hosts[i]);
    HoldReader(run, hosts[i], node != nodes.end() ? &node->second : nullptr).read(entries[i]);
  }
  std::stable_sort(run.gpu_alloc->begin(), run.gpu_alloc->end(),
                   [](const GpuHold& a, const GpuHold& b) { return natural_less(a.node, b.node); });
}

void read_node_shares(ParsedNode& parsed, bool hides_jobs) {
  LiveNode& node = parsed.node;
  uint64_t unplaced_units = 0;
  for (const GresItem& item : parsed.used) {
    if (!item.is_shared()) continue;
    if (item.has_indices) {
      // Before 23.11 an index leaves this list when any one of the jobs that share the GPU ends.
      for (const uint32_t index : item.indices) node.shared[index].type = item.type;
      node.has_unplaced_shares |=
          hides_jobs &&
          (node.state == "mixed" || node.state == "allocated" || node.state == "draining");
    } else if (item.portions.size() == node.gpu_count()) {
      for (uint32_t index = 0; index < item.portions.size(); ++index) {
        const auto [used, total] = item.portions[index];
        if (used == 0 || total == 0) continue;
        node.shared[index] = {item.type, static_cast<double>(used) / static_cast<double>(total)};
      }
    } else {
      unplaced_units += item.count;  // listed by type, which says nothing of their indices
    }
  }
  node.has_unplaced_shares |= unplaced_units > parsed.visible_units;
}

// Slurm frees a job's GPUs as it ends, so a busy one is in some running job's list or is leaked.
void find_leaks(LiveCluster& live) {
  std::set<Gpu> held;
  std::set<std::string> vague;  // nodes on which a job may hold GPUs that it does not name
  for (const Run& run : live.runs) {
    bool names_all = run.gpu_alloc.has_value();
    for (const GpuHold& hold : run.holds()) {
      names_all &= !hold.indices.empty();
      for (const uint32_t index : hold.indices) held.insert({hold.node, index});
    }
    if (names_all) continue;
    for (std::string& name : expand_hosts(run.nodes)) vague.insert(std::move(name));
  }
  for (LiveNode& node : live.nodes) {
    if (vague.count(node.name) != 0) continue;
    for (const NodeGpus& gpus : node.gpus) {
      for (const uint32_t index : gpus.busy) {
        if (held.count({node.name, index}) == 0) node.leaked.push_back(index);
      }
    }
    std::sort(node.leaked.begin(), node.leaked.end());
  }
}

// Slurm calls a node "draining" for as long as one of its cards is drained.
void note_drained_nodes(LiveCluster& live) {
  const auto is_draining = [](const LiveNode& node) { return node.state == "draining"; };
  if (std::none_of(live.nodes.begin(), live.nodes.end(), is_draining)) return;
  std::map<std::string, bool> has_only_drains;
  for (const Run& run : live.runs) {
    for (const std::string& name : expand_hosts(run.nodes))
      has_only_drains.try_emplace(name, true).first->second &= run.is_drain();
  }
  for (LiveNode& node : live.nodes) node.is_down |= is_draining(node) && has_only_drains[node.name];
}

}  // namespace

LiveCluster interpret(ControllerView view) {
  LiveCluster live{view.cluster, view.time, {}, {}, view.hides_jobs, view.hides_nodes};
  ParsedNodes nodes;
  for (NodeView& node : view.nodes) {
    const std::string name = node.node.name;
    try {
      nodes.emplace(name, parse_node(std::move(node)));
    } catch (const Error& error) {
      fail("cannot read the GRES of node {}: {}", name, error.what());
    }
  }
  for (JobView& job : view.jobs) {
    try {
      read_job_gpus(job, nodes);
    } catch (const Error& error) {
      job.run.gpu_alloc.reset();
      job.run.note_incomplete(error.what());
    }
    live.runs.push_back(std::move(job.run));
  }
  for (auto& [name, parsed] : nodes) {
    read_node_shares(parsed, view.hides_jobs);
    if (parsed.node.gpu_count() > 0) live.nodes.push_back(std::move(parsed.node));
  }
  std::sort(live.nodes.begin(), live.nodes.end(),
            [](const LiveNode& a, const LiveNode& b) { return natural_less(a.name, b.name); });
  if (!view.hides_jobs) find_leaks(live);
  if (!view.hides_jobs) note_drained_nodes(live);
  return live;
}

}  // namespace gpuidx
