#pragma once

#include <vector>

#include "query/usage_pieces.h"

namespace gpuidx {

struct MeasuredRuns {
  std::vector<Run> runs;  // sorted by cluster, job and start
  UsageIndex usage;       // over their whole length, also outside the filter's window
};

bool is_earlier_job(const Run& a, const Run& b);

// The matching runs that started, running or stored. A job of which there are only usage records
// gets a stand-in, without state or run_id. Runs known to have no GPUs come only with -j.
MeasuredRuns find_measured_runs(RunQuery& query);

// The matching runs that slurmctld says are running. Throws Error where there is none to ask.
MeasuredRuns find_running(RunQuery& query);

std::vector<HeldGpu> selected_gpus(const std::vector<HeldGpu>& gpus, const RunFilter& filter);

// Adds the members that say which run an object of --json is about.
void add_run_heading(json::Builder& out, const Run& run);

}  // namespace gpuidx
