#include "import/shown_jobs.h"

#include <set>

#include "base/host_list.h"
#include "cluster/gres_text.h"
#include "record/record.h"

namespace gpuidx {
namespace {

// The others are those of a job that waits, runs or is being cleared away.
constexpr State kFinalStates[] = {State::kBootFail,    State::kCancelled, State::kCompleted,
                                  State::kDeadline,    State::kFailed,    State::kNodeFail,
                                  State::kOutOfMemory, State::kPreempted, State::kTimeout};

// Whole GPUs. Nothing if there are shards or MPS, as the text does not tell their share of a GPU.
std::optional<GpuAllocation> whole_gpus(std::string_view gres) {
  GpuAllocation holds;
  for (GresItem& item : parse_gres(gres, kJobIndexListBytes)) {
    if (item.count == 0) continue;
    if (item.is_shared()) return std::nullopt;
    const auto count = static_cast<uint32_t>(item.count);
    const auto listed = static_cast<uint32_t>(item.indices.size());
    if (listed > 0) holds.push_back({"", "gpu", item.type, std::move(item.indices), 0, {}, 0});
    if (listed < count) holds.push_back({"", "gpu", item.type, {}, count - listed, {}, 0});
  }
  return holds;
}

// Slurm deals a job's indices on a node to its types in turn, whichever they really have.
void forget_mixed_types(GpuAllocation& holds, Run& run) {
  if (gpu_types(holds).size() < 2) return;
  run.note_incomplete("scontrol does not show which of its GPUs has which type");
  std::set<uint32_t> indices;
  uint32_t count = 0;
  for (const GpuHold& hold : holds) {
    indices.insert(hold.indices.begin(), hold.indices.end());
    count += hold.count;
  }
  holds.clear();
  if (!indices.empty()) holds.emplace_back().indices.assign(indices.begin(), indices.end());
  if (count > 0) holds.emplace_back().count = count;
}

// Whether it shows indices that can be believed; they are then the run's.
bool read_indices(const ShownJob& job, Run& run) {
  if (job.was_resized) return false;  // Slurm does not shift them when a job loses a node
  GpuAllocation all;
  uint64_t gpus = 0;
  for (const auto& [nodes, gres] : job.gres_by_nodes) {
    std::optional<GpuAllocation> holds = whole_gpus(gres);
    if (!holds) return false;
    if (holds->empty()) continue;
    forget_mixed_types(*holds, run);
    for (const std::string& node : expand_hosts(nodes)) {
      for (const GpuHold& hold : *holds) {
        gpus += all.emplace_back(hold).gpus();
        all.back().node = node;
        if (gpus > kMaxGpusPerRun) fail("the job has more than {} GPUs", kMaxGpusPerRun);
      }
    }
  }
  if (distinct_gpus(all).empty()) return false;
  std::stable_sort(all.begin(), all.end(),
                   [](const GpuHold& a, const GpuHold& b) { return natural_less(a.node, b.node); });
  run.gpu_alloc = std::move(all);
  return true;
}

SacctRow read_ended_job(const ShownJob& job) {
  SacctRow row = read_sacct_row(job.cells);
  Run& run = row.run;
  run.source = "scontrol";
  if (!row.has_started || read_indices(job, run)) return row;
  // Unlike TRES, this is there whatever accounting tracks.
  if (!run.gpu_alloc && job.total_gres) run.gpu_alloc = whole_gpus(*job.total_gres);
  return row;
}

}  // namespace

void ShownJobs::add(const ShownJob& job) {
  const std::string_view named = job.cells["cluster"];
  Run seen;
  seen.cluster = named.empty() ? out_.default_cluster() : lower(named);
  seen.jobid = job.cells.count("jobidraw").value_or(0);
  LastShown& last = jobs_[{seen.cluster, seen.jobid}];
  if (last.start != job.cells["start"]) last = {std::string(job.cells["start"])};
  seen.state = RunState(job.cells["state"]);
  if (contains(kFinalStates, seen.state) && !std::exchange(last.has_ended, true)) {
    out_.add(read_ended_job(job));
  }
  if (!seen.is_live() || last.has_indices || !read_indices(job, seen)) return;
  seen.source = "scontrol";
  seen.array_job_id = job.cells.count("arrayjobid");
  seen.array_task_id = to_uint32(job.cells["arraytaskid"]);
  seen.nodes = job.cells["nodelist"];
  // Two where the start is in the hour that repeats. Only the right one will find its run.
  for (const Time start : sacct_moments(job.cells["start"])) {
    seen.start = start;
    seen.end = start + sacct_duration(job.cells["elapsed"]).value_or(0);
    out_.add(record_from_json(json::parse(to_allocation_record(seen).json)));  // which checks it
    last.has_indices = true;
  }
}

void ShownJobs::finish() {
  for (const auto& [job, last] : jobs_) {
    if (!last.has_ended) out_.sink.unfinished();
  }
}

}  // namespace gpuidx
