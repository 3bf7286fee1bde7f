#include "query/usage_records.h"

#include "base/error.h"
#include "base/warnings.h"

namespace gpuidx {
namespace {

void read_usage_into(UsageIndex& index, Reader& store, const RecordFilter& filter) {
  UsageReading reading(index);
  // In this order, so that a stretch which closes meanwhile is seen at least once.
  for (const Kind kind : {Kind::kLatestUsage, Kind::kUsage}) {
    store.records(kind, filter, [&](const json::Value& record) { reading.add(record); });
  }
  reading.warn_of_unreadable();
}

// Those that the filter could take, whether or not they have a job record.
std::set<uint32_t> jobs_with_usage(Reader& store, const RunFilter& filter) {
  std::set<uint32_t> jobids;
  for (const JobSelector& job : filter.jobs) jobids.insert(job.id);
  if (!jobids.empty() || (filter.users.empty() && filter.picks_runs())) return jobids;
  RecordFilter records{filter.window, filter.clusters, filter.nodes};
  for (const Gpu& gpu : filter.gpus) records.nodes.insert(gpu.node);
  const auto note = [&](const Usage& usage) {
    if (could_stand_in(filter, usage)) jobids.insert(usage.jobid);
  };
  UsageIndex unsummed;
  UsageReading reading(unsummed);
  const auto read = [&](const json::Value& record) { reading.add(record); };
  if (filter.window.to > now() - kDay) store.records(Kind::kLatestUsage, records, read);
  const Window extent = store.usage_extent();
  if (extent.from <= extent.to) store.usage_sums(records, {}, kEndOfTime - 1, note, read);
  unsummed.for_each_unless({}, note);
  return jobids;
}

UsageIndex read_usage_of(const std::vector<Run>& runs, Reader& store, const RunFilter& filter) {
  RecordFilter inside{filter.window, filter.clusters};
  RecordFilter across = inside;  // for the runs that reach over an edge of the window
  const bool is_narrow = filter.picks_runs() || !filter.gpus.empty() || !filter.nodes.empty();
  if (is_narrow) inside.jobids = jobs_with_usage(store, filter);
  for (const Run& run : runs) {
    if (is_narrow) inside.jobids.insert(run.jobid);
    if (run.start >= filter.window.from && (run.end <= filter.window.to || run.is_live())) continue;
    across.jobids.insert(run.jobid);
    across.window = {std::min(across.window.from, run.start), std::max(across.window.to, run.end)};
  }
  if (is_narrow && inside.jobids.empty()) return {};
  if (is_narrow) return read_usage(store, {across.window, filter.clusters, {}, inside.jobids});
  UsageIndex index = read_usage(store, inside);
  if (!across.jobids.empty()) read_usage_into(index, store, across);
  return index;
}

// Jobs whose runs the filter merely left out are not among them.
std::vector<Run> jobs_without_runs(const MeasuredRuns& found, Reader& store,
                                   const RunFilter& filter) {
  std::map<std::pair<std::string, uint32_t>, Run> candidates;
  RunFilter anytime;
  for (Run& run : found.usage.runs_missing_from(found.runs)) {
    if (!filter.matches(run)) continue;
    anytime.jobs.push_back({run.jobid, {}, std::nullopt});
    candidates[{run.cluster, run.jobid}] = run;
  }
  if (candidates.empty()) return {};
  store.runs(anytime, Detail::kBrief, [&](const Run& run) {
    const auto found = candidates.find({run.cluster, run.jobid});
    // An old job may have had the same id.
    if (found != candidates.end() &&
        Window{run.start - kDay, run.end + kDay}.touches(found->second.start, found->second.end))
      candidates.erase(found);
  });
  std::vector<Run> runs;
  runs.reserve(candidates.size());
  for (auto& [job, run] : candidates) runs.push_back(std::move(run));
  return runs;
}

void sort_by_job(std::vector<Run>& runs) {
  std::sort(runs.begin(), runs.end(), [](const Run& a, const Run& b) {
    return std::tie(a.cluster, a.jobid, a.start, a.end) <
           std::tie(b.cluster, b.jobid, b.start, b.end);
  });
}

}  // namespace

void UsageReading::add(const json::Value& record) {
  try {
    index_.add(usage_from_json(record));
  } catch (const Error& error) {
    if (unreadable_++ == 0) reason_ = error.what();
  }
}

void UsageReading::warn_of_unreadable() const {
  if (unreadable_ > 0) warn(fmt::format("left out {} usage records: {}", unreadable_, reason_));
}

bool could_stand_in(const RunFilter& filter, const Usage& usage) {
  Run run;
  run.cluster = usage.cluster;
  run.jobid = usage.jobid;
  run.username = usage.username;
  run.start = usage.start;
  run.end = usage.end;
  run.gpu_alloc = {{usage.gpu.node, "gpu", "", {usage.gpu.index}, 0, std::nullopt, 0}};
  return filter.matches(run);
}

UsageIndex read_usage(Reader& store, const RecordFilter& filter) {
  UsageIndex index;
  read_usage_into(index, store, filter);
  return index;
}

MeasuredRuns find_measured_runs(RunQuery& query, Detail detail) {
  const RunFilter& filter = query.filter();
  Reader& store = query.store();
  MeasuredRuns found;
  query.warn_if_pruned(Kind::kUsage);
  query.for_each(detail, [&](const Run& run) {
    const bool has_no_gpus = run.gpu_alloc && run.gpu_alloc->empty();
    if (has_no_gpus ? !filter.jobs.empty() && !run.nodes.empty() : run.start != 0) {
      found.runs.push_back(run);
    }
  });
  found.usage = read_usage_of(found.runs, store, filter);
  for (Run& run : jobs_without_runs(found, store, filter)) found.runs.push_back(std::move(run));
  sort_by_job(found.runs);
  return found;
}

MeasuredRuns find_running(RunQuery& query) {
  const std::optional<LiveCluster>& live = query.live();
  if (!live) fail("--running needs an answer from the slurmctld whose store this is");
  MeasuredRuns found{query.running(), {}};
  sort_by_job(found.runs);
  RecordFilter records;
  records.clusters = {live->cluster};
  records.window.from = live->time;
  for (const Run& run : found.runs) {
    if (run.holds().empty()) continue;
    records.jobids.insert(run.jobid);
    records.window.from = std::min(records.window.from, run.start);
  }
  if (!records.jobids.empty()) found.usage = read_usage(query.store(), records);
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
