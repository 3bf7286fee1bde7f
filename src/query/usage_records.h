#pragma once

#include <vector>

#include "analysis/used_time.h"
#include "query/runs.h"

namespace gpuidx {

// Adds records to an index, and leaves out those that cannot be read.
class UsageReading {
 public:
  explicit UsageReading(UsageIndex& index) : index_(index) {}

  void add(const json::Value& record);
  void warn_of_unreadable() const;

 private:
  UsageIndex& index_;
  size_t unreadable_ = 0;
  std::string reason_;
};

// The closed stretches that match, and the latest of those that are still open. A record that
// cannot be read is left out, with a warning.
UsageIndex read_usage(Reader& store, const RecordFilter& filter);

struct MeasuredRuns {
  std::vector<Run> runs;  // sorted by cluster, job and start
  UsageIndex usage;       // over their whole length, also outside the filter's window
};

// The matching runs that started, running or stored. A job of which there are only usage records
// gets a stand-in, without state or run_id. Runs known to have no GPUs come only with -j.
MeasuredRuns find_measured_runs(RunQuery& query, Detail detail = Detail::kBrief);

// Whether the filter could take a job that is known only by such usage.
bool could_stand_in(const RunFilter& filter, const Usage& usage);

// The matching runs that slurmctld says are running. Throws Error where there is none to ask.
MeasuredRuns find_running(RunQuery& query);

std::vector<HeldGpu> selected_gpus(const std::vector<HeldGpu>& gpus, const RunFilter& filter);

// Adds the members that say which run an object of --json is about.
void add_run_heading(json::Builder& out, const Run& run);

}  // namespace gpuidx
