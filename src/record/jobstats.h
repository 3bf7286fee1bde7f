#pragma once

#include "record/run.h"

namespace gpuidx {

// What Jobstats measured of one card. It goes by the N of /dev/nvidiaN, which is not Slurm's IDX,
// so it is never joined to a Gpu.
struct JobstatsGpu {
  std::string node;
  uint32_t device_minor = 0;
  std::optional<double> util_mean;
  std::optional<int64_t> mem_max_bytes;
};

// From the job record's field "jobstats". Throws Error.
std::vector<JobstatsGpu> jobstats_of(const Run& run);

}  // namespace gpuidx
