#include "record/gpu.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/host_list.h"

namespace gpuidx {
namespace {

bool is_index_list(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789-") == std::string_view::npos;
}

Strings distinct_values(const GpuAllocation& allocation, std::string GpuHold::*member) {
  Strings values;
  for (const GpuHold& hold : allocation) {
    if (!(hold.*member).empty()) values.push_back(hold.*member);
  }
  std::sort(values.begin(), values.end(), natural_less);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

}  // namespace

bool names_gpu(std::string_view text) {
  const size_t suffix = text.rfind("_gpu");
  return contains(text, ':') ||
         (suffix != std::string_view::npos && is_index_list(text.substr(suffix + 4)));
}

std::vector<Gpu> parse_gpus(std::string_view text) {
  std::vector<Gpu> gpus;
  Strings nodes;
  for (const std::string& item : split_list(text)) {
    std::string_view indices = item;
    if (names_gpu(item)) {
      const bool has_colon = contains(item, ':');
      const size_t cut = has_colon ? item.rfind(':') : item.rfind("_gpu");
      nodes = expand_hosts(item.substr(0, cut));
      indices.remove_prefix(cut + (has_colon ? 1 : 4));
    }
    if (nodes.empty() || !is_index_list(indices)) {
      fail("'{:.80}' is not a GPU; write one as n1:2 or n1_gpu2", item);
    }
    for (const uint32_t index : parse_indices(indices)) {
      if (gpus.size() + nodes.size() > kMaxGpusPerRun) {
        fail("'{:.80}' names more than {} GPUs", text, kMaxGpusPerRun);
      }
      for (const std::string& node : nodes) gpus.push_back({node, index});
    }
  }
  if (gpus.empty()) fail("no GPU is named; write one as n1:2 or n1_gpu2");
  return gpus;
}

std::vector<Gpu> gpus_on(const std::string& node, const Indices& indices) {
  std::vector<Gpu> gpus;
  for (const uint32_t index : indices) gpus.push_back({node, index});
  return gpus;
}

std::string fold_gpus(const std::vector<Gpu>& gpus) {
  std::map<Indices, Strings> nodes;
  for (const GpuHold& hold : holds_of({gpus.begin(), gpus.end()}))
    nodes[hold.indices].push_back(hold.node);
  Strings pieces;
  for (const auto& [indices, names] : nodes)
    pieces.push_back(fold_hosts(names) + ":" + format_indices(indices));
  std::sort(pieces.begin(), pieces.end(), natural_less);
  return join(pieces, ",");
}

std::vector<Gpu> distinct_gpus(const GpuAllocation& allocation) {
  std::vector<Gpu> gpus;
  for (const GpuHold& hold : allocation) {
    for (const uint32_t index : hold.indices) gpus.push_back({hold.node, index});
  }
  if (!std::is_sorted(gpus.begin(), gpus.end())) std::sort(gpus.begin(), gpus.end());
  gpus.erase(std::unique(gpus.begin(), gpus.end()), gpus.end());
  return gpus;
}

GpuAllocation holds_of(const std::set<Gpu>& gpus, const std::string& type) {
  GpuAllocation holds;
  for (const Gpu& gpu : gpus) {
    if (holds.empty() || holds.back().node != gpu.node) holds.emplace_back().node = gpu.node;
    holds.back().type = type;
    holds.back().indices.push_back(gpu.index);
  }
  return holds;
}

uint64_t gpu_count(const GpuAllocation& allocation) {
  uint64_t count = distinct_gpus(allocation).size();
  for (const GpuHold& hold : allocation) count += hold.indices.empty() ? hold.count : 0;
  return count;
}

double gpu_weight(const GpuAllocation& allocation) {
  double weight = 0;
  for (const GpuHold& hold : allocation) weight += hold.weight();
  return weight;
}

Strings gpu_nodes(const GpuAllocation& allocation) {
  return distinct_values(allocation, &GpuHold::node);
}

Strings gpu_types(const GpuAllocation& allocation) {
  return distinct_values(allocation, &GpuHold::type);
}

std::string gpu_tres(const GpuAllocation& allocation) {
  std::map<std::string, uint64_t> totals;
  for (const GpuHold& hold : allocation) {
    const uint64_t amount = hold.share ? hold.units : hold.gpus();
    if (amount == 0) continue;
    totals[hold.gres] += amount;
    if (!hold.type.empty()) totals[hold.gres + ":" + hold.type] += amount;
  }
  Strings items;
  for (const auto& [name, total] : totals) items.push_back(fmt::format("gres/{}={}", name, total));
  return join(items, ",");
}

std::optional<GpuAllocation> allocation_from_tres(std::string_view tres) {
  constexpr std::string_view kTyped = "gres/gpu:";
  GpuAllocation allocation;
  std::optional<uint32_t> total;
  uint64_t typed = 0;
  for (const std::string_view item : split(tres, ',')) {
    const size_t equals = item.rfind('=');
    const std::string_view name = trim(item.substr(0, equals));
    const bool has_type = starts_with(lower(name), kTyped);
    if (!has_type && lower(name) != "gres/gpu") continue;
    const auto count = to_uint32(trim(item.substr(equals + 1)));
    if (!count || *count > kMaxGpusPerRun) fail("'{:.80}' is not a count of GPUs", item);
    if (!has_type) {
      total = count;
    } else if (*count > 0) {
      GpuHold& hold = allocation.emplace_back();
      hold.type = name.substr(kTyped.size());
      hold.count = *count;
      typed += *count;
    }
  }
  if (total > typed) allocation.emplace_back().count = *total - typed;
  if (!total && allocation.empty()) return std::nullopt;
  return allocation;
}

std::optional<GpuAllocation> allocation_from_gres(std::string_view gres) {
  constexpr std::string_view kGpuId = "7696487";  // printed where Slurm cannot look the name up
  Strings items;
  for (std::string_view item : split(gres, ',')) {
    item = trim(item);
    const size_t colon = item.rfind(':');
    if (colon == item.npos) continue;
    const std::string_view name = item.substr(0, colon);
    items.push_back(
        fmt::format("gres/{}={}", name == kGpuId ? "gpu" : name, item.substr(colon + 1)));
  }
  return allocation_from_tres(join(items, ","));
}

}  // namespace gpuidx
