#pragma once

#include <memory>
#include <vector>

#include "query/runs.h"
#include "record/step.h"

namespace gpuidx {

// A run, or one of its steps on one node: the run's owner and names, with the step's times, GPUs
// and exit code. A step has FAILED if a task of it did, on any node.
struct RunOrStep : Run {
  std::shared_ptr<const Step> step;

  // 812, 812.2, or 812.1000-4999 for steps that were folded into one record.
  std::string label() const;
};

struct StepSelection {
  bool wants_all = false;  // in place of their jobs
  Strings named;           // as in -j: 812.2
  JobSelectors whole;      // the jobs that -j names without a step
};

// Gets each with the run that it is, or is a step of.
using RunOrStepVisitor = std::function<void(const Run& whole, RunOrStep)>;

// The filter's states, nodes and GPUs apply to the steps, which come in no stated order. A named
// step of a job without step records gives its job, with a warning.
void for_each_run_and_step(RunQuery& query, const RunFilter& filter, const StepSelection& selection,
                           Detail detail, const RunOrStepVisitor& visit);

// The same, sorted by cluster, job and start.
std::vector<RunOrStep> find_runs_and_steps(RunQuery& query, const RunFilter& filter,
                                           const StepSelection& selection, Detail detail);

// The filter for that query: a job that completed may have steps that failed.
RunFilter filter_for_jobs(RunFilter filter, const StepSelection& selection);

}  // namespace gpuidx
