#include "cli/views/usage_text.h"

#include <fmt/core.h>

#include <cmath>

#include "base/local_time.h"

namespace gpuidx::cli {
namespace {

// In the order of IdlePattern.
constexpr const char* kPatternNames[] = {"never_used",    "idle_where_measured", "some_gpus_unused",
                                         "idle_at_start", "idle_at_end",         "partly_idle",
                                         "low_use"};

std::string describe_pattern(IdlePattern pattern, const Idleness& idleness,
                             std::string (*spell)(Time)) {
  switch (pattern) {
    case IdlePattern::kNeverUsed:
      return "never used";
    case IdlePattern::kIdleWhereMeasured:
      return "idle wherever measured";
    case IdlePattern::kSomeGpusUnused:
      return fmt::format("{} of {} GPUs unused", idleness.gpus_unused,
                         idleness.gpus_unused + idleness.gpus_used);
    case IdlePattern::kIdleAtStart:
      return "idle for the first " + spell(std::llround(idleness.first));
    case IdlePattern::kIdleAtEnd:
      return "idle for the last " + spell(std::llround(idleness.last));
    case IdlePattern::kLowUse:
      return fmt::format("only {:.0f}% busy at work", idleness.working_util.value_or(0));
    case IdlePattern::kPartlyIdle:
      break;
  }
  return "partly idle";
}

}  // namespace

std::optional<double> busy_cpus(const Run& run, const RunResources& resources) {
  if (!resources.cpu_seconds || run.elapsed() == 0) return std::nullopt;
  return *resources.cpu_seconds / static_cast<double>(run.elapsed());
}

Strings pattern_names(const Idleness& idleness) {
  Strings names;
  for (const IdlePattern pattern : idleness.patterns) {
    names.emplace_back(kPatternNames[static_cast<size_t>(pattern)]);
  }
  return names;
}

std::string describe_patterns(const Idleness& idleness, std::string (*spell)(Time)) {
  Strings words;
  for (const IdlePattern pattern : idleness.patterns) {
    words.push_back(describe_pattern(pattern, idleness, spell));
  }
  return join(words, "; ");
}

std::string describe_obstacle(const std::string& unmeasured) {
  if (unmeasured == "unobserved") return "gpuidx-node has no record of it";
  if (unmeasured == "shared") return "the card is shared, so its figures are no one job's";
  if (unmeasured == "partitioned") return "it is a MIG instance or another part of a card";
  if (unmeasured == "unmapped") return "gpuidx-node is unsure which card it is";
  if (unmeasured == "misplaced") {
    return "a job computes on a card that its Prolog did not name; see ConstrainDevices in "
           "cgroup.conf";
  }
  if (unmeasured == "suspended") return "Slurm had suspended the job";
  if (unmeasured == "unreadable") return "the card did not answer";
  return unmeasured;
}

void add_used_time(json::Builder& out, const UsedTime& time) {
  out.number("gpu_seconds", time.held());
  if (time.measured() > 0) {
    out.number("sampled_seconds", time.measured()).number("idle_seconds", time.idle);
  }
  out.number("unmeasured_seconds", time.unmeasured);
}

std::string format_seconds(double seconds) { return format_length(std::llround(seconds)); }

std::string format_memory(int64_t bytes) {
  const double mebibytes = static_cast<double>(bytes) / (1 << 20);
  return mebibytes < 1024 ? fmt::format("{:.0f}M", mebibytes)
                          : fmt::format("{:.1f}G", mebibytes / 1024);
}

std::string draw_timeline(const Timeline& timeline) {
  constexpr const char* kBars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::string drawn;
  for (size_t i = 0; i < timeline.util.size(); ++i) {
    const int8_t percent = timeline.util[i];
    drawn += percent == kNoSample ? "?" : timeline.has_work[i] ? kBars[percent * 8 / 101] : ".";
  }
  return drawn;
}

std::optional<double> slurm_util_peak(const Run& run, const Idleness& idleness,
                                      const RunResources& resources) {
  const uint64_t gpus = gpu_count(run.holds());
  if (idleness.time.measured() > 0 || !resources.gpu_util || gpus == 0) return std::nullopt;
  return *resources.gpu_util / static_cast<double>(gpus);
}

Strings describe_resources(const Run& run, const Idleness& idleness,
                           const RunResources& resources) {
  Strings lines;
  if (const auto peak = slurm_util_peak(run, idleness, resources)) {
    lines.push_back(
        fmt::format("GPUs:   peak {:.0f}% each (Slurm's gres/gpuutil divided by {}; a "
                    "peak hides idle time)",
                    *peak, gpu_count(run.holds())));
  }
  if (resources.cpus) {
    const auto busy = busy_cpus(run, resources);
    lines.push_back(
        busy ? fmt::format("CPUs:   {:.1f} of {} busy on average", *busy, *resources.cpus)
             : fmt::format("CPUs:   {}, use not measured", *resources.cpus));
  }
  const std::string asked = resources.memory_bytes ? format_memory(*resources.memory_bytes) : "";
  if (resources.peak_memory_bytes) {
    lines.push_back(fmt::format("Memory: peak {}{}", format_memory(*resources.peak_memory_bytes),
                                asked.empty() ? "" : " of " + asked));
  } else if (!asked.empty()) {
    lines.push_back(fmt::format("Memory: {}, use not measured", asked));
  }
  return lines;
}

}  // namespace gpuidx::cli
