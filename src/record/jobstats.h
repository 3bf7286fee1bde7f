#pragma once

#include "base/json.h"
#include "record/run.h"

namespace gpuidx {

// What Jobstats measured of one card. It goes by the N of /dev/nvidiaN, which is not Slurm's IDX,
// so it is never joined to a Gpu.
struct JobstatsGpu {
  std::string node;
  uint32_t device_minor = 0;
  std::optional<double> util_mean;
  std::optional<int64_t> mem_max_bytes;
  std::optional<int64_t> mem_total_bytes;
};

// The job record's field "jobstats".
CarriedField to_field(const std::vector<JobstatsGpu>& gpus);
// Throws Error.
std::vector<JobstatsGpu> jobstats_of(const Run& run);

}  // namespace gpuidx
