#pragma once

// The words in which `usage` and `idle` tell what was measured.

#include <map>
#include <string>

#include "analysis/idleness.h"
#include "base/local_time.h"
#include "cluster/accounting.h"
#include "query/run_review.h"

namespace gpuidx::cli {

// As in --json: never_used.
Strings pattern_names(const Idleness& idleness);

// "2 of 4 GPUs unused; idle for the first 1h"
std::string describe_patterns(const Idleness& idleness, std::string (*spell)(Time) = format_length);

// GpuFigures::unmeasured, for people.
std::string describe_obstacle(const std::string& unmeasured);

// The members of --json that tell it.
void add_used_time(json::Builder& out, const UsedTime& time);

std::string format_seconds(double seconds);
std::string format_memory(int64_t bytes);

// A bar for each step: . is idle, ? is unmeasured.
std::string draw_timeline(const Timeline& timeline);

// Slurm's gres/gpuutil for each GPU, where gpuidx-node measured nothing. It is a peak.
std::optional<double> slurm_util_peak(const Run& run, const Idleness& idleness,
                                      const RunResources& resources);

// A line each for the CPUs, the memory and slurm_util_peak, as far as they are known.
Strings describe_resources(const Run& run, const Idleness& idleness, const RunResources& resources);

// On average, if Slurm has measured it.
std::optional<double> busy_cpus(const Run& run, const RunResources& resources);

struct Advice {
  Strings sentences;                           // one for each thing that was wasted
  std::map<std::string, std::string> options;  // of sbatch, that they name

  // Returns the option as it is written. A later value takes the place of an earlier one.
  std::string name(const std::string& option, const std::string& value);
};

// None unless the measurements are conclusive. `gpu_types` are those of the run's cluster, as far
// as known.
Advice advise(const Run& run, const Idleness& idleness, const RunResources& resources,
              const Strings& gpu_types);

// The same, unless a fault, a hang or a full card makes the figures no guide to the next run.
Advice advise(const RunReview& review);

}  // namespace gpuidx::cli
