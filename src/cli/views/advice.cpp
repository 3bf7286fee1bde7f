
#include <fmt/core.h>

#include <cmath>

#include "cli/views/usage_text.h"

namespace gpuidx::cli {
namespace {

// Advice is given where less than this part of a request was used.
constexpr double kWastefulBelow = 0.5;
// What is suggested is this much more than the peak, which samples may have missed.
constexpr double kHeadroom = 1.25;
// Slurm's samples of CPU and memory say little about a shorter run.
constexpr Time kLongEnoughToJudge = kMinute;
constexpr int64_t kGibibyte = int64_t{1} << 30;
// A busier job would lose more time on a smaller GPU than it frees.
constexpr double kFitsSmallerBelow = 30;

// In gigabytes, of each model's smallest make.
constexpr std::pair<std::string_view, int64_t> kModelMemories[] = {
    {"p100", 12}, {"t4", 16},    {"v100", 16}, {"l4", 24},  {"a10", 24},
    {"a30", 24},  {"a100", 40},  {"a40", 48},  {"l40", 48}, {"l40s", 48},
    {"h100", 80}, {"h200", 141}, {"mi210", 64}};

constexpr const char* kNoUseSeen =
    "No use of a GPU was seen: check that the program finds one, or leave out --gpus and --gres.";

std::string fewer_gpus(const Run& run, const Idleness& idleness) {
  // Each node of a GPU job must have one.
  const bool has_enough = idleness.gpus_used >= gpu_nodes(run.holds()).size();
  return fmt::format("Only {} of {} GPUs did any work: use --gpus={}{}, or spread the work.",
                     idleness.gpus_used, idleness.gpus_used + idleness.gpus_unused,
                     idleness.gpus_used, has_enough ? "" : " on fewer nodes");
}

std::string advise_on_gpus(IdlePattern pattern, const Run& run, const Idleness& idleness) {
  switch (pattern) {
    case IdlePattern::kNeverUsed:
    case IdlePattern::kIdleWhereMeasured:
      return kNoUseSeen;
    case IdlePattern::kSomeGpusUnused:
      return fewer_gpus(run, idleness);
    case IdlePattern::kIdleAtStart:
      return fmt::format(
          "No GPU worked for the first {}: make that part a job without GPUs, and start this one "
          "with --dependency=afterok:JOBID.",
          format_seconds(idleness.first));
    case IdlePattern::kIdleAtEnd:
      return fmt::format("No GPU worked for the last {}: end the job when the GPU work is done.",
                         format_seconds(idleness.last));
    case IdlePattern::kLowUse:
      return fmt::format(
          "While they worked, the GPUs were only {:.0f}% busy: give them larger batches, "
          "or see whether CPUs alone are as fast.",
          idleness.working_util.value_or(0));
    case IdlePattern::kPartlyIdle:
      break;
  }
  const double idle_part = idleness.time.idle / idleness.time.measured();
  if (idle_part < kWastefulBelow / 2) return "";
  return fmt::format(
      "{:.0f}% of the measured GPU time was idle: look for work on CPUs or files "
      "that keeps the GPUs waiting.",
      100 * idle_part);
}

// The least memory that a card or MIG slice of this type has, if its name tells.
std::optional<int64_t> least_memory_of(std::string_view gpu_type) {
  constexpr int64_t kGigabyte = 1000000000;
  std::string name = lower(gpu_type);
  std::replace_if(
      name.begin(), name.end(), [](char c) { return c == '.' || c == '-'; }, '_');
  std::optional<int64_t> least;
  for (const std::string_view word : split(name, '_')) {
    if (const auto stated =
            ends_with(word, "gb") ? to_uint32(word.substr(0, word.size() - 2)) : std::nullopt) {
      least = *stated * kGigabyte;
    }
    for (const auto& [model, gigabytes] : kModelMemories) {
      if (word == model && !least) least = gigabytes * kGigabyte;
    }
  }
  return least;
}

std::string smaller_type(const Run& run, const Idleness& idleness, const Strings& types) {
  if (idleness.working_util.value_or(100) >= kFitsSmallerBelow || !idleness.mem_max_bytes)
    return "";
  std::string best;
  int64_t best_size = idleness.mem_total_bytes.value_or(0);
  for (const std::string& type : types) {
    const int64_t size = least_memory_of(type).value_or(0);
    // CUDA gives a process one MIG slice at most.
    const bool is_usable = is_plain(type) && !contains(gpu_types(run.holds()), type) &&
                           (idleness.gpus_used == 1 || type.find("g.") == type.npos);
    if (!is_usable || size >= best_size || size < kHeadroom * *idleness.mem_max_bytes) continue;
    best = type;
    best_size = size;
  }
  if (best.empty()) return "";
  return fmt::format("GPU memory peaked at {}, which a smaller GPU would hold: try --gpus={}:{}.",
                     format_memory(*idleness.mem_max_bytes), best, idleness.gpus_used);
}

void advise_on_host(const Run& run, const RunResources& resources, Strings& advice) {
  const uint32_t cpus = resources.cpus.value_or(0);
  const double busy = busy_cpus(run, resources).value_or(cpus);
  if (cpus > 2 && busy < kWastefulBelow * cpus) {
    advice.push_back(
        fmt::format("{:.1f} of {} CPUs were busy on average: ask for fewer.", busy, cpus));
  }
  const int64_t asked = resources.memory_bytes.value_or(0);
  const int64_t peak = resources.peak_memory_bytes.value_or(asked);
  if (asked - peak <= kGibibyte || peak >= kWastefulBelow * asked) return;
  // --mem is for each node, and a running job's peak may be yet to come.
  const bool can_name_it = run.total_nodes == 1 && !run.is_live();
  advice.push_back(fmt::format(
      "Memory peaked at {} of {}: {}.", format_memory(peak), format_memory(asked),
      can_name_it ? fmt::format("use --mem={:.0f}G", std::ceil(kHeadroom * peak / kGibibyte + 1e-9))
                  : "ask for less"));
}

}  // namespace

Strings advise(const Run& run, const Idleness& idleness, const RunResources& resources,
               const Strings& gpu_types) {
  // CPUs and memory also rest while a job waits for a card that has failed.
  if (!idleness.is_conclusive && idleness.time.measured() > 0) return {};
  Strings advice;
  for (const IdlePattern pattern : idleness.patterns)
    advice.push_back(advise_on_gpus(pattern, run, idleness));
  if (run.state == State::kCompleted) advice.push_back(smaller_type(run, idleness, gpu_types));
  advice.erase(std::remove(advice.begin(), advice.end(), ""), advice.end());
  if (run.elapsed() < kLongEnoughToJudge) return advice;
  if (slurm_util_peak(run, idleness, resources).value_or(100) < kIdleBelow)
    advice.emplace_back(kNoUseSeen);
  advise_on_host(run, resources, advice);
  return advice;
}

}  // namespace gpuidx::cli
