#pragma once

#include "base/json.h"
#include "import/shown_jobs.h"

// The "jobs" that Slurm's programs print with --json. The readers go by each value's shape, which
// differs between Slurm's releases, and throw Error.

namespace gpuidx {

SacctRow read_sacct_job(const json::Value& job);

// Of squeue, and of scontrol show job.
ShownJob read_squeue_job(const json::Value& job);

}  // namespace gpuidx
