
#include <fmt/core.h>

#include <cmath>

#include "base/local_time.h"
#include "cli/views/usage_text.h"

namespace gpuidx::cli {
namespace {

// Advice is given where less than this part of a request was used.
constexpr double kWastefulBelow = 0.5;
// What is suggested is this much more than the peak, which samples may have missed.
constexpr double kHeadroom = 1.25;
// Slurm's samples of CPU and memory say little about a shorter run.
constexpr Time kLongEnoughToJudge = kMinute;
// A time limit is too long from so many times what was needed.
constexpr Time kGenerousLimit = 4;
constexpr Time kLimitStep = 5 * kMinute;
constexpr int64_t kGibibyte = int64_t{1} << 30;

// In gigabytes, of each model's smallest make.
constexpr std::pair<std::string_view, int64_t> kModelMemories[] = {
    {"p100", 12}, {"t4", 16},    {"v100", 16}, {"l4", 24},  {"a10", 24},
    {"a30", 24},  {"a100", 40},  {"a40", 48},  {"l40", 48}, {"l40s", 48},
    {"h100", 80}, {"h200", 141}, {"mi210", 64}};

constexpr const char* kNoUseSeen =
    "No use of a GPU was seen: check that the program finds one, or leave out --gpus and --gres.";

std::string fewer_gpus(const Run& run, size_t count, Advice& advice) {
  // Each node of a GPU job must have one.
  const bool has_enough = count >= gpu_nodes(run.holds()).size();
  if (!has_enough) advice.name("nodes", std::to_string(count));
  return fmt::format("use {}{}, or spread the work.", advice.name("gpus", std::to_string(count)),
                     has_enough ? "" : " on fewer nodes");
}

std::string advise_on_gpus(IdlePattern pattern, const Run& run, const Idleness& idleness,
                           Advice& advice) {
  switch (pattern) {
    case IdlePattern::kNeverUsed:
    case IdlePattern::kIdleWhereMeasured:
      return kNoUseSeen;
    case IdlePattern::kSomeGpusUnused:
      return fmt::format("Only {} of {} GPUs did any work: {}", idleness.gpus_used,
                         idleness.gpus_used + idleness.gpus_unused,
                         fewer_gpus(run, idleness.gpus_used, advice));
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

// A busier job would lose more time on a smaller GPU than it frees.
std::string smaller_type(const Run& run, const Idleness& idleness, const Strings& types,
                         Advice& advice) {
  if (idleness.working_util.value_or(100) >= kHardWorkFrom || !idleness.mem_max_bytes) return "";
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
  return fmt::format("GPU memory peaked at {}, which a smaller GPU would hold: try {}.",
                     format_memory(*idleness.mem_max_bytes),
                     advice.name("gpus", fmt::format("{}:{}", best, idleness.gpus_used)));
}

std::string advise_on_load(const Run& run, const Idleness& idleness, Advice& advice) {
  if (const size_t few = idleness.few_that_worked(); few > 0) {
    return fmt::format("{} of {} GPUs did most of the work, at {:.0f}% beside {:.0f}% or less: {}",
                       few, idleness.utils.size(), idleness.utils[0], idleness.utils[few],
                       fewer_gpus(run, few, advice));
  }
  const double util = idleness.working_util.value_or(100);
  if (util < kLowUseBelow || util >= kHardWorkFrom) return "";
  const int64_t size = idleness.mem_total_bytes.value_or(0);
  const int64_t peak = idleness.mem_max_bytes.value_or(size);
  if (2 * peak >= size)
    return fmt::format(
        "While they worked, the GPUs were {:.0f}% busy: see whether the data comes fast enough.",
        util);
  return fmt::format(
      "While they worked, the GPUs were {:.0f}% busy and needed {} of their {}: try larger "
      "batches, or several runs on one GPU.",
      util, format_memory(peak), format_memory(size));
}

std::string shorter_limit(const Run& run, Advice& advice) {
  const Time limit = run.time_limit().value_or(0);
  const Time enough = (run.elapsed() * 3 / 2 / kLimitStep + 1) * kLimitStep;
  if (limit < kGenerousLimit * run.elapsed() || limit < 2 * enough) return "";
  return fmt::format("It took {} of its limit of {}: with {} it may start sooner.",
                     format_length(run.elapsed()), format_length(limit),
                     advice.name("time", format_duration(enough)));
}

std::string larger_type(const RunReview& review, Advice& advice) {
  std::pair<int64_t, std::string> best{INT64_MAX, ""};
  for (const std::string& type : review.cluster_types) {
    const int64_t size = least_memory_of(type).value_or(0);
    if (is_plain(type) && size > review.idleness.mem_total_bytes.value_or(INT64_MAX))
      best = std::min(best, {size, type});
  }
  if (best.second.empty()) return "a GPU with more memory";
  return advice.name("gpus", fmt::format("{}:{}", best.second, review.gpus.size()));
}

void advise_on_host(const Run& run, const RunResources& resources, Advice& advice) {
  const uint32_t cpus = resources.cpus.value_or(0);
  const double busy = busy_cpus(run, resources).value_or(cpus);
  if (cpus > 2 && busy < kWastefulBelow * cpus) {
    advice.sentences.push_back(
        fmt::format("{:.1f} of {} CPUs were busy on average: ask for fewer.", busy, cpus));
  }
  const int64_t asked = resources.memory_bytes.value_or(0);
  const int64_t peak = resources.peak_memory_bytes.value_or(asked);
  if (asked - peak <= kGibibyte || peak >= kWastefulBelow * asked) return;
  // --mem is for each node, and a running job's peak may be yet to come.
  const bool can_name_it = run.total_nodes == 1 && !run.is_live();
  advice.sentences.push_back(fmt::format(
      "Memory peaked at {} of {}: {}.", format_memory(peak), format_memory(asked),
      can_name_it
          ? "use " + advice.name("mem", fmt::format("{:.0f}G",
                                                    std::ceil(kHeadroom * peak / kGibibyte + 1e-9)))
          : "ask for less"));
}

}  // namespace

std::string Advice::name(const std::string& option, const std::string& value) {
  return options[option] = fmt::format("--{}={}", option, value);
}

Advice advise(const Run& run, const Idleness& idleness, const RunResources& resources,
              const Strings& gpu_types) {
  // CPUs and memory also rest while a job waits for a card that has failed.
  if (!idleness.is_conclusive && idleness.time.measured() > 0) return {};
  Advice advice;
  const auto add = [&](std::string sentence) {
    if (!sentence.empty()) advice.sentences.push_back(std::move(sentence));
  };
  for (const IdlePattern pattern : idleness.patterns)
    add(advise_on_gpus(pattern, run, idleness, advice));
  add(advise_on_load(run, idleness, advice));
  const bool is_complete = run.state == State::kCompleted;
  if (is_complete && idleness.few_that_worked() == 0)
    add(smaller_type(run, idleness, gpu_types, advice));
  if (run.elapsed() < kLongEnoughToJudge) return advice;
  if (slurm_util_peak(run, idleness, resources).value_or(100) < kIdleBelow) add(kNoUseSeen);
  advise_on_host(run, resources, advice);
  if (is_complete && run.failed_step_code.empty()) add(shorter_limit(run, advice));
  return advice;
}

Advice advise(const RunReview& review) {
  const Diagnosis& diagnosis = review.diagnosis;
  if (!diagnosis.hangs.empty() || !diagnosis.slow.empty() ||
      diagnosis.hardware(review.run) <= Hardware::kLikely)
    return {};
  if (diagnosis.full.empty())
    return advise(review.run, review.idleness, review.resources, review.cluster_types);
  Advice advice;
  const std::string larger = larger_type(review, advice);
  advice.sentences = {fmt::format(
      "GPU memory peaked at {} of {}. If the job ran out of it, use smaller batches, or {}.",
      format_memory(review.idleness.mem_max_bytes.value_or(0)),
      format_memory(review.idleness.mem_total_bytes.value_or(0)), larger)};
  return advice;
}

}  // namespace gpuidx::cli
