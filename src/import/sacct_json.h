#pragma once

#include "base/json.h"
#include "import/sacct_row.h"

namespace gpuidx {

// Whether it is an element of the "jobs" of sacct --json.
bool is_sacct_job(const json::Value& value);

// Goes by each value's shape, which differs between Slurm's releases. Throws Error.
SacctRow read_sacct_job(const json::Value& job);

}  // namespace gpuidx
