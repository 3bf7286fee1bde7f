#include "import/recovered_indices.h"

#include <set>

#include "base/error.h"
#include "base/host_list.h"

namespace gpuidx {
namespace {

constexpr std::string_view kGpusWord = "gpus=";

// Neither source tells types or shares, so the run must have had whole GPUs of one type.
std::optional<Run> allocation_of(const Run& run, const std::set<Gpu>& gpus) {
  const GpuAllocation& totals = run.holds();
  if (totals.size() != 1 || totals[0].gres != "gpu" || totals[0].count != gpus.size()) {
    return std::nullopt;
  }
  const Strings hosts = expand_hosts(run.nodes);
  const std::set<std::string_view> nodes(hosts.begin(), hosts.end());
  Run seen;
  seen.nodes = run.nodes;
  GpuAllocation& holds = seen.gpu_alloc.emplace();
  for (const Gpu& gpu : gpus) {
    if (nodes.count(gpu.node) == 0) return std::nullopt;
    if (holds.empty() || holds.back().node != gpu.node) {
      holds.emplace_back().node = gpu.node;
      holds.back().type = totals[0].type;
    }
    holds.back().indices.push_back(gpu.index);
  }
  return seen;
}

}  // namespace

std::string_view gpus_word_of(std::string_view comment) {
  std::string_view last;
  for (const std::string_view word : split(comment, ' ')) {
    if (starts_with(word, kGpusWord)) last = word;
  }
  return last;
}

std::optional<Run> allocation_in_word(const Run& run, std::string_view gpus_word) {
  if (gpus_word.empty()) return std::nullopt;
  try {
    const std::vector<Gpu> gpus = parse_gpus(gpus_word.substr(kGpusWord.size()));
    return allocation_of(run, {gpus.begin(), gpus.end()});
  } catch (const Error&) {
    return std::nullopt;  // the site's own word, or a list that was cut short
  }
}

std::optional<Run> allocation_in_usage(const Run& run, const std::vector<Usage>& records) {
  std::set<Gpu> gpus;
  for (const Usage& usage : records) {
    // A requeued job's runs adjoin, and clocks differ.
    const Time inside = Window{run.start, run.end}.overlap(usage.start, usage.end);
    if (2 * inside <= usage.end - usage.start) continue;
    if (usage.unmeasured == "shared") return std::nullopt;
    gpus.insert(usage.gpu);
  }
  return allocation_of(run, gpus);
}

}  // namespace gpuidx
