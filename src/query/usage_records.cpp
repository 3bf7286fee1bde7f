#include "query/usage_records.h"

#include "base/error.h"

namespace gpuidx {

bool is_earlier_job(const Run& a, const Run& b) {
  return std::tie(a.cluster, a.jobid, a.start, a.end) <
         std::tie(b.cluster, b.jobid, b.start, b.end);
}

MeasuredRuns find_measured_runs(RunQuery& query) {
  MeasuredRuns found;
  const auto keep = [&](const Run& run, const UsageIndex& usage) {
    const bool has_no_gpus = run.gpu_alloc && run.gpu_alloc->empty();
    if (has_no_gpus ? query.filter().jobs.empty() || run.nodes.empty() : run.start == 0) return;
    found.runs.push_back(run);
    for (const HeldGpu& held : usage.gpus_of(run)) {
      for (const UsagePart& part : held.parts) found.usage.add(*part.usage);
    }
  };
  join_usage(query, {}, {keep, UsageJoin::kStandIns, Detail::kWhole});
  std::sort(found.runs.begin(), found.runs.end(), is_earlier_job);
  return found;
}

MeasuredRuns find_running(RunQuery& query) {
  if (!query.live()) fail("running jobs need an answer from the slurmctld whose store this is");
  MeasuredRuns found{query.running(), read_usage(query.store(), query.running())};
  std::sort(found.runs.begin(), found.runs.end(), is_earlier_job);
  return found;
}

std::vector<HeldGpu> selected_gpus(const std::vector<HeldGpu>& gpus, const RunFilter& filter) {
  std::vector<HeldGpu> selected;
  for (const HeldGpu& held : gpus) {
    GpuHold place;  // a job-wide total has no node, but its usage records have
    place.node = held.gpu ? held.gpu->node : held.hold->node;
    place.type = held.hold->type;
    if (filter.selects(place, held.gpu ? std::optional(held.gpu->index) : std::nullopt)) {
      selected.push_back(held);
    }
  }
  return selected;
}

void add_run_heading(json::Builder& out, const Run& run) {
  out.text("cluster", run.cluster).text_if("run_id", run.run_id).integer("jobid", run.jobid);
  out.integer_if("array_job_id", run.array_job_id).integer_if("array_task_id", run.array_task_id);
  out.text_if("job_name", run.job_name).text_if("username", run.username);
  out.text_if("account", run.account).text_if("partition", run.partition);
  out.text_if("state", run.state.name()).time_if("@start", run.start);
  if (!run.is_live()) out.time_if("@end", run.end);
}

}  // namespace gpuidx
