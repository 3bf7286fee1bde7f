#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/host_list.h"
#include "record/run_json.h"

#include <functional>
#include "plugins/jobcomp/gpuidx/read_job.h"

namespace gpuidx::slurm {
namespace {

// One item of the job's allocated GRES: one name and one of Slurm's type labels, on every node.
struct JobGres {
  std::string_view name;
  const gres_job_state_t* state;

  bool is_shared() const { return name != "gpu"; }
};

struct JobNode {
  std::string name;
  const node_record_t* record;  // null if the node is gone
};

bool is_set(bitstr_t* bits, int64_t bit) {
  return bits != nullptr && bit < bit_size(bits) && bit_test(bits, bit) != 0;
}

template <typename Struct>
const Struct* checked(const void* object, const char* what) {
  const auto* typed = static_cast<const Struct*>(object);
  if (typed != nullptr && !has_our_layout(typed)) {
    fail("{} is not laid out as in the plugin's headers", what);
  }
  return typed;
}

const node_record_t* checked_node(const node_record_t* node) {
  checked<node_record_t>(node, "a node");
  if (node != nullptr && node->magic != NODE_MAGIC) fail("a node is damaged");
  return node;
}

// Also true of an item that cannot be read, for `job_gres` to refuse.
bool is_of_gpus(const gres_state_t* item) {
  if (!has_our_layout(item)) return true;
  if (item->gres_name == nullptr || item->gres_data == nullptr) return false;
  return is_gpu_gres(item->gres_name);
}

JobGres job_gres(const gres_state_t* item) {
  checked<gres_state_t>(item, "a GRES");
  return {item->gres_name, checked<gres_job_state_t>(item->gres_data, "a job's GRES")};
}

std::vector<JobGres> gpu_gres_of(const job_record_t& job) {
  std::vector<const gres_state_t*> items;
  items.reserve(job.gres_list_alloc != nullptr ? list_count(job.gres_list_alloc) : 0);
  for_each_gres(job.gres_list_alloc, [&](const gres_state_t* item) {
    if (is_of_gpus(item) && items.size() < items.capacity()) items.push_back(item);
  });
  std::vector<JobGres> found(items.size());
  std::transform(items.begin(), items.end(), found.begin(), job_gres);
  // Whole GPUs first: a share of one that the job holds anyway adds nothing.
  std::stable_partition(found.begin(), found.end(), std::not_fn(&JobGres::is_shared));
  return found;
}

std::vector<JobNode> nodes_by_bitmap(bitstr_t* bitmap) {
  std::vector<JobNode> nodes;
  const int64_t end = std::min<int64_t>(bit_fls(bitmap) + 1, node_record_count);
  for (int64_t i = std::max<int64_t>(0, bit_ffs(bitmap)); i < end; ++i) {
    const node_record_t* node =
        bit_test(bitmap, i) != 0 ? checked_node(node_record_table_ptr[i]) : nullptr;
    if (node != nullptr) nodes.push_back({text(node->name), node});
  }
  return nodes;
}

// The job's nodes in the order of its GRES arrays: that of the node table when it started.
std::vector<JobNode> nodes_in_order(const job_record_t& job, bool was_resized) {
  const auto* resources = checked<job_resources_t>(job.job_resrcs, "a job's allocation");
  if (resources == nullptr) fail("Slurm no longer had the job's allocation");
  std::vector<JobNode> nodes;
  if (resources->node_bitmap != nullptr) nodes = nodes_by_bitmap(resources->node_bitmap);
  const bool bitmap_is_whole = nodes.size() == resources->nhosts;
  // A restart can reorder the table. The list of names keeps the first order, unless select/linear
  // or a shrink sorted it.
  const bool list_is_in_order =
      !was_resized && std::strstr(slurm_conf.select_type, "cons_") != nullptr;
  if (bitmap_is_whole && (nodes.size() == 1 || !list_is_in_order)) return nodes;

  Strings names = expand_hosts(text(resources->nodes));
  if (names.size() != resources->nhosts) {
    if (!bitmap_is_whole) fail("the job's nodes could not be matched to its GPUs");
    return nodes;
  }
  nodes.resize(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    if (nodes[i].name == names[i]) continue;
    nodes[i] = {names[i], checked_node(find_node_record(names[i].data()))};
  }
  return nodes;
}

// One GRES of one node, as the node has it.
class NodeGres {
 public:
  NodeGres(const node_record_t* node, std::string_view name) {
    const gres_state_t* item = find_gres(node != nullptr ? node->gres_list : nullptr, name);
    if (item != nullptr) state_ = checked<gres_node_state_t>(item->gres_data, "a node's GRES");
  }

  bool has_types() const { return state_ != nullptr && state_->type_cnt > 0; }

  // Null if the node does not say; 22.05 forgets at a restart, until the node registers.
  const char* type_of(uint32_t index) const {
    // Most nodes have one type, and walking their bitmaps is most of what a large job costs.
    if (state_ == nullptr || state_->type_cnt == 0) return nullptr;
    if (state_->type_cnt == 1) return state_->type_name[0];
    const int entry = entry_of(index);
    return entry >= 0 && state_->topo_type_name != nullptr ? state_->topo_type_name[entry]
                                                           : nullptr;
  }

  // How many shards or MPS units that GPU is divided into; 0 if unknown.
  uint64_t units_of(uint32_t index, size_t gpus) const {
    if (const int entry = entry_of(index); entry >= 0 && state_->topo_gres_cnt_avail != nullptr) {
      return state_->topo_gres_cnt_avail[entry] / bit_set_count(state_->topo_gres_bitmap[entry]);
    }
    return state_ != nullptr ? state_->gres_cnt_avail / gpus : 0;
  }

 private:
  int entry_of(uint32_t index) const {
    if (state_ == nullptr || state_->topo_gres_bitmap == nullptr) return -1;
    // Usually there is one entry for each GPU, in order.
    if (index < state_->topo_cnt && is_set(state_->topo_gres_bitmap[index], index)) {
      return static_cast<int>(index);
    }
    for (int entry = 0; entry < state_->topo_cnt; ++entry) {
      if (is_set(state_->topo_gres_bitmap[entry], index)) return entry;
    }
    return -1;
  }

  const gres_node_state_t* state_ = nullptr;
};

// Reads what the job holds on one node.
class NodeReader {
 public:
  NodeReader(const JobNode& node, uint32_t offset, Run& run)
      : node_(node),
        offset_(offset),
        run_(run),
        holds_(*run.gpu_alloc),
        first_(holds_.size()),
        gpus_(node.record, "gpu") {}

  void read(const std::vector<JobGres>& all_gres, bool was_resized) {
    const auto labels = std::count_if(all_gres.begin(), all_gres.end(), [&](const JobGres& gres) {
      return !gres.is_shared() && count_of(gres) > 0;
    });
    for (const JobGres& gres : all_gres) {
      const Indices indices = indices_of(gres);
      if (gres.is_shared()) {
        add_shares(gres, indices, was_resized);
      } else if (indices.empty()) {
        add_count(gres);
      } else {
        add_gpus(gres, indices, labels <= 1);
      }
    }
  }

 private:
  bitstr_t* bits_of(const JobGres& gres) const {
    const bool exists = offset_ < gres.state->node_cnt && gres.state->gres_bit_alloc != nullptr;
    return exists ? gres.state->gres_bit_alloc[offset_] : nullptr;
  }

  uint64_t count_of(const JobGres& gres) const {
    const bool exists =
        offset_ < gres.state->node_cnt && gres.state->gres_cnt_node_alloc != nullptr;
    return exists ? gres.state->gres_cnt_node_alloc[offset_] : 0;
  }

  Indices indices_of(const JobGres& gres) const {
    Indices indices;
    bitstr_t* bits = bits_of(gres);
    const int64_t size = bits != nullptr ? std::min<int64_t>(bit_size(bits), kMaxGpuIndex + 1) : 0;
    indices.reserve(std::min<uint64_t>(size, count_of(gres)));
    for (int64_t bit = 0; bit < size; ++bit) {
      if (bit_test(bits, bit) != 0) indices.push_back(bit);
    }
    return indices;
  }

  GpuHold& new_hold(std::string_view gres, const char* type) {
    GpuHold& hold = holds_.emplace_back();
    hold.node = node_.name;
    hold.gres = gres;
    hold.type = text(type);
    return hold;
  }

  // Slurm deals a job's lowest indices to each of its labels in turn, whatever the cards are, so a
  // label can be trusted only where the job has no other on the node.
  void add_gpus(const JobGres& gres, const Indices& indices, bool label_is_certain) {
    Indices* held = nullptr;
    const char* held_type = nullptr;
    for (const uint32_t index : indices) {
      const char* type = gpus_.type_of(index);
      if (type == nullptr && label_is_certain) type = gres.state->type_name;
      if (type == nullptr && gres.state->type_name != nullptr) {
        run_.note_incomplete("a node had not yet told the types of its GPUs");
      }
      if (held == nullptr || type != held_type) {
        held = &whole_gpus_of(type);
        held->reserve(indices.size());
        held_type = type;
      }
      const auto place = std::lower_bound(held->begin(), held->end(), index);
      if (place == held->end() || *place != index) held->insert(place, index);
    }
  }

  Indices& whole_gpus_of(const char* type) {
    const auto same = std::find_if(holds_.begin() + first_, holds_.end(), [&](const GpuHold& hold) {
      return !hold.indices.empty() && hold.type == (type != nullptr ? type : "");
    });
    return (same != holds_.end() ? *same : new_hold("gpu", type)).indices;
  }

  void add_count(const JobGres& gres) {
    const uint64_t count = count_of(gres);
    if (count > kMaxGpusPerRun) fail("Slurm does not count GPUs that are no_consume");
    if (count > 0) new_hold(gres.name, gres.state->type_name).count = count;
  }

  void add_shares(const JobGres& gres, const Indices& indices, bool was_resized) {
    if (indices.empty()) {
      if (count_of(gres) > 0) fail("Slurm did not say which GPU a share was of");
      return;
    }
    const NodeGres shared(node_.record, gres.name);
    const size_t gpus = bit_size(bits_of(gres));
    const bool is_aligned = !(was_resized && kShrinkMisalignsUnits);
    const uint64_t* units = is_aligned ? units_per_gpu(*gres.state, offset_, gpus) : nullptr;
    for (const uint32_t index : indices) {
      const auto has_index = [&](const GpuHold& hold) { return contains(hold.indices, index); };
      if (std::any_of(holds_.begin() + first_, holds_.end(), has_index)) continue;
      const uint64_t whole = shared.units_of(index, gpus);
      if (whole == 0) run_.note_incomplete("the size of a shared GPU was unknown");
      GpuHold& hold = new_hold(gres.name, gpus_.type_of(index));
      hold.indices = {index};
      hold.units = units != nullptr ? units[index] : count_of(gres) / indices.size();
      hold.share = whole > hold.units ? static_cast<double>(hold.units) / whole : 1.0;
    }
  }

  const JobNode& node_;
  const uint32_t offset_;
  Run& run_;
  GpuAllocation& holds_;
  const ptrdiff_t first_;
  const NodeGres gpus_;
};

constexpr int64_t kMaxPlainGpus = 100;  // of a node, so that an index has two digits at most

// The GPUs of the job's first node, if each of its nodes has the same, or else null.
bitstr_t* bits_of_each_node(const job_record_t& job, const job_resources_t& resources,
                            const gres_job_state_t& gres) {
  const uint32_t count = resources.nhosts;
  if (count != job.total_nodes || gres.node_cnt != count || gres.gres_bit_alloc == nullptr ||
      resources.nodes == nullptr || std::strcmp(resources.nodes, job.nodes) != 0) {
    return nullptr;
  }
  bitstr_t* first = gres.gres_bit_alloc[0];
  if (first == nullptr || bit_size(first) > kMaxPlainGpus ||
      uint64_t{count} * bit_size(first) > kMaxGpusPerRun)
    return nullptr;
  const auto differs = [&](bitstr_t* bits) {
    return bits == nullptr || bit_equal(bits, first) == 0;
  };
  return std::any_of(gres.gres_bit_alloc + 1, gres.gres_bit_alloc + count, differs) ? nullptr
                                                                                    : first;
}

[[gnu::noinline]] bool has_typed_node(const job_resources_t& resources) {
  const std::vector<JobNode> nodes = nodes_by_bitmap(resources.node_bitmap);
  return std::any_of(nodes.begin(), nodes.end(),
                     [](const JobNode& node) { return NodeGres(node.record, "gpu").has_types(); });
}

}  // namespace

[[gnu::hot, gnu::flatten]] bool write_plain_gpus(const job_record_t& job, SpoolLine& out) try {
  constexpr uint32_t kManyNodes = 16;
  const gres_state_t* item = nullptr;
  int labels = 0;
  for_each_gres(has_run(job) ? job.gres_list_alloc : nullptr, [&](const gres_state_t* each) {
    if (is_of_gpus(each) && ++labels == 1) item = each;
  });
  if (item == nullptr) {
    out.raw("gpu_alloc", "[]");
    return true;
  }
  const JobGres only = job_gres(item);
  const auto* resources = checked<job_resources_t>(job.job_resrcs, "a job's allocation");
  if ((job.total_nodes != 1 && job.total_nodes < kManyNodes) || labels > 1 || only.is_shared() ||
      resources == nullptr || resources->node_bitmap == nullptr) {
    return false;
  }
  const gres_job_state_t& gres = *only.state;
  bitstr_t* bits = bits_of_each_node(job, *resources, gres);
  // Slurm gives a job a label for every type that it may hold on any node. So an only label is the
  // type of all its GPUs. A node without types may have told them since.
  if (bits == nullptr || (gres.type_name == nullptr && has_typed_node(*resources))) return false;

  char indices[3 * kMaxPlainGpus];
  char* next = indices;
  for (int64_t index = 0, end = bit_size(bits); index < end; ++index) {
    if (bit_test(bits, index) == 0) continue;
    if (next != indices) *next++ = ',';
    next = std::to_chars(next, std::end(indices), index).ptr;
  }
  if (next == indices) return false;
  out.open(kEachNodeKey);
  out.text("node", "*");
  if (gres.type_name != nullptr) out.text("type", gres.type_name);
  out.text("idx", {indices, size_t(next - indices)});
  out.close();
  return true;
} catch (const Error&) {
  return false;  // read_gpus meets the same, and notes it
}

void read_gpus(const job_record_t& job, bool was_resized, Run& run) {
  run.gpu_alloc.emplace();
  if (!has_run(job)) return;
  try {
    const std::vector<JobGres> all_gres = gpu_gres_of(job);
    if (all_gres.empty()) return;
    const std::vector<JobNode> nodes = nodes_in_order(job, was_resized);
    for (const JobGres& gres : all_gres) {
      if (gres.state->node_cnt != nodes.size() && gres.state->total_gres != 0) {
        fail("Slurm's GPU lists do not line up with the job's nodes");
      }
    }
    run.gpu_alloc->reserve(nodes.size());
    for (uint32_t offset = 0; offset < nodes.size(); ++offset) {
      NodeReader(nodes[offset], offset, run).read(all_gres, was_resized);
    }
  } catch (const Error& problem) {
    run.gpu_alloc.reset();
    run.note_incomplete(problem.what());
  }
}

}  // namespace gpuidx::slurm
