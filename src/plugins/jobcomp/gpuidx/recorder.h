#pragma once

#include <array>
#include <vector>

#include "delivery/plugin_options.h"
#include "plugins/jobcomp/gpuidx/resize_memory.h"

#include "plugins/jobcomp/gpuidx/read_job.h"

namespace gpuidx::slurm {

// Turns each call of the end hook into one line of the spool.
class Recorder {
 public:
  Recorder(const PluginSettings& settings, const Logger& log);

  const PluginSettings& settings() const { return settings_; }
  Delivery& delivery() { return delivery_; }

  // Whatever goes wrong is counted and logged.
  void record(job_record_t& job);

 private:
  // Returns the run if there is more to do with it.
  std::optional<Run> spool(const job_record_t& job);
  bool is_repeat(const job_record_t& job, const RunOutline& run);
  // Also moves the start of a run that follows a resize.
  Run write_any_gpus(const job_record_t& job, const RunOutline& outline);

  const PluginSettings settings_;
  const PluginOptions options_;
  SpoolLine line_;
  Delivery delivery_;
  ResizeMemory resizes_;
  FaultLog resizes_forgotten_;
  std::vector<std::array<uint32_t, 3>> ended_allocations_;  // job id, start and submission
};

}  // namespace gpuidx::slurm
