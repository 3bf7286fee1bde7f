#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/index_list.h"
#include "base/text.h"

namespace gpuidx {

// A GPU within one cluster. The index is Slurm's IDX: not a device number, not nvidia-smi's.
struct Gpu {
  std::string node;
  uint32_t index = 0;

  std::string id() const { return node + "_gpu" + std::to_string(index); }
  std::string label() const { return node + ":" + std::to_string(index); }

  bool operator==(const Gpu& other) const { return index == other.index && node == other.node; }
  bool operator<(const Gpu& other) const {
    return node == other.node ? index < other.index : natural_less(node, other.node);
  }
};

// Whether the text is spelled as a GPU rather than as a node.
bool names_gpu(std::string_view text);

// Reads n1:2, n1_gpu2, n[1-2]:0-3 and comma lists of them (n1:0,2,n2:1). Throws Error otherwise.
std::vector<Gpu> parse_gpus(std::string_view text);

std::vector<Gpu> gpus_on(const std::string& node, const Indices& indices);

// The reverse of parse_gpus, with nodes that have the same indices as one: n[1-3]:0-7,n4:0-4,6.
std::string fold_gpus(const std::vector<Gpu>& gpus);

// One entry of gpu_alloc: what a run held on one node, of one GRES name and type.
struct GpuHold {
  std::string node;  // empty for a job-wide total
  std::string gres = "gpu";
  std::string type;             // empty if untyped
  Indices indices;              // empty if only the count is known
  uint32_t count = 0;           // GPUs, where there are no indices
  std::optional<double> share;  // shard and MPS: the part of the GPU, 0 to 1
  uint64_t units = 0;           // shard and MPS: Slurm's own amount, if known

  uint32_t gpus() const { return indices.empty() ? count : indices.size(); }
  double weight() const { return gpus() * share.value_or(1); }
};

using GpuAllocation = std::vector<GpuHold>;

constexpr size_t kMaxGpusPerRun = 1 << 20;

// The distinct GPUs whose indices are known, sorted.
std::vector<Gpu> distinct_gpus(const GpuAllocation& allocation);

// The reverse, for whole GPUs of one type.
GpuAllocation holds_of(const std::set<Gpu>& gpus, const std::string& type = "");

// Distinct GPUs touched, with or without indices.
uint64_t gpu_count(const GpuAllocation& allocation);

// GPUs held, a shared one by its share.
double gpu_weight(const GpuAllocation& allocation);

Strings gpu_nodes(const GpuAllocation& allocation);
Strings gpu_types(const GpuAllocation& allocation);

// "gres/gpu=3,gres/gpu:a100=3"
std::string gpu_tres(const GpuAllocation& allocation);

// Job-wide totals from a TRES string; nothing if it names no GPUs, since accounting may simply not
// track them.
std::optional<GpuAllocation> allocation_from_tres(std::string_view tres);

// The same from "gpu:a100:2,mps:50", as Slurm wrote totals before 20.11.
std::optional<GpuAllocation> allocation_from_gres(std::string_view gres);

}  // namespace gpuidx
