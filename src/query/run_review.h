#pragma once

#include <vector>

#include "analysis/diagnosis.h"
#include "analysis/idleness.h"
#include "cluster/accounting.h"
#include "query/usage_records.h"
#include "record/action.h"

namespace gpuidx {

// All that `job` and `usage` know of one run. It points into the MeasuredRuns.
struct RunReview {
  const Run& run;
  std::vector<HeldGpu> gpus;
  Idleness idleness;
  Diagnosis diagnosis = {};
  RunResources resources = {};
  std::vector<Action> actions = {};  // the watchdog's
  Strings cluster_types = {};        // of the GPUs in its cluster
};

// One for each run, in their order, without resources, types and suspects.
std::vector<RunReview> review_runs(RunQuery& query, const MeasuredRuns& found, Time hung_after);

// What advice needs. This asks Slurm, which knows only of this machine's cluster.
void add_resources(RunQuery& query, const std::vector<RunReview*>& reviews);

// For the runs that failed with no fault to explain it. This reads months of runs.
void add_suspects(Reader& store, std::vector<RunReview>& reviews);

}  // namespace gpuidx
