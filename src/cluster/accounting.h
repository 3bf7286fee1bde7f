#pragma once

#include <optional>
#include <string>
#include <vector>

#include <functional>
#include "cluster/slurm_conf.h"
#include "record/run.h"

// These ask from a child process, as ask_controller does, and throw Error where it would.

namespace gpuidx {

// Whether slurm.conf names a slurmdbd.
bool has_accounting(const SlurmConf& conf);

// The cluster's finished runs that ended within the window, as `sacct -aDX` knows them: their
// source is "sacct", and their GPUs are totals or unknown. They are asked for a slice of time at
// once, oldest first, since slurmdbd builds each answer whole in its memory. `reached` is told the
// end of each slice.
void for_each_accounted_run(const SlurmConf& conf, const Window& window,
                            const std::function<void(Run)>& visit,
                            const std::function<void(Time)>& reached = nullptr);

// What one run was given and what its steps used. What Slurm did not gather is absent.
struct RunResources {
  std::optional<uint32_t> cpus;
  std::optional<int64_t> memory_bytes;  // over all its nodes
  std::optional<double> cpu_seconds;    // user and system, of all steps
  // The largest of its steps; a step's figure is the sum of its tasks' peaks.
  std::optional<int64_t> peak_memory_bytes;
  std::optional<double> gpu_util;  // gres/gpuutil: percent, summed over the GPUs
  std::optional<int64_t> gpu_memory_bytes;
};

// Counts one step, given its TRESUsageInTot and, if it has ended, its exact CPU time.
void add_step_usage(RunResources& resources, std::string_view tres,
                    std::optional<double> cpu_seconds = std::nullopt);

// One for each of the runs, which must be this cluster's, in their order. Finished steps come from
// slurmdbd if there is one, and running steps from their nodes.
std::vector<RunResources> run_resources(const SlurmConf& conf, const std::vector<Run>& runs);

}  // namespace gpuidx
