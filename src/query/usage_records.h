#pragma once

#include <vector>
#include "analysis/used_time.h"
#include "query/runs.h"

namespace gpuidx {

struct UsageJoin {
  // Gets each matching run once, in no stated order. Both are valid only during the call.
  std::function<void(const Run&, const UsageIndex&)> visit;
  // Beside the runs that have usage: the others, and then also a stand-in for each job of which
  // there is only usage.
  enum Reach { kMeasured, kAllRuns, kStandIns };
  Reach reach = kMeasured;
  Detail detail = Detail::kBrief;
};

// Goes through the query's window a piece at a time, so that memory does not grow with it. Without
// `edges`, a run comes with the records of its whole length. With edges that span the window, the
// store adds up what it can, and only used_time and effort between two of them may be asked for.
void join_usage(RunQuery& query, const std::vector<Time>& edges, const UsageJoin& join);

// The records of the runs' whole length.
UsageIndex read_usage(Reader& store, const std::vector<Run>& runs);
UsageIndex read_usage(Reader& store, const RecordFilter& filter);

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
