
#include <set>

#include "base/error.h"
#include "base/host_list.h"
#include "import/copies.h"

namespace gpuidx {
namespace {

constexpr std::string_view kGpusWord = "gpus=";

// Neither source tells types or shares, so the run must have had whole GPUs of one type.
Run with_indices(const Run& run, const std::set<Gpu>& gpus) {
  const GpuAllocation& totals = run.holds();
  if (totals.size() != 1 || totals[0].gres != "gpu" || totals[0].count != gpus.size()) return run;
  const Strings hosts = expand_hosts(run.nodes);
  const std::set<std::string_view> nodes(hosts.begin(), hosts.end());
  Run seen;
  seen.nodes = run.nodes;
  seen.gpu_alloc = holds_of(gpus, totals[0].type);
  const auto is_its_own = [&](const Gpu& gpu) { return nodes.count(gpu.node) != 0; };
  return std::all_of(gpus.begin(), gpus.end(), is_its_own) ? with_allocation(run, seen) : run;
}

}  // namespace

std::string_view gpus_word_of(std::string_view comment) {
  std::string_view last;
  for (const std::string_view word : split(comment, ' ')) {
    if (starts_with(word, kGpusWord)) last = word;
  }
  return last;
}

Run with_indices_of_word(const Run& run, std::string_view gpus_word) {
  if (gpus_word.empty()) return run;
  try {
    const std::vector<Gpu> gpus = parse_gpus(gpus_word.substr(kGpusWord.size()));
    return with_indices(run, {gpus.begin(), gpus.end()});
  } catch (const Error&) {
    return run;  // the site's own word, or a list that was cut short
  }
}

Run with_indices_of_usage(const Run& run, const std::vector<Usage>& records) {
  std::set<Gpu> gpus;
  for (const Usage& usage : records) {
    // A requeued job's runs adjoin, and clocks differ.
    const Time inside = Window{run.start, run.end}.overlap(usage.start, usage.end);
    if (2 * inside <= usage.end - usage.start) continue;
    if (usage.unmeasured == "shared") return run;
    gpus.insert(usage.gpu);
  }
  return with_indices(run, gpus);
}

}  // namespace gpuidx
