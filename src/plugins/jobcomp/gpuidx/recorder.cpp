#include "base/error.h"
#include "plugins/jobcomp/gpuidx/admin_comment.h"
#include "record/run_json.h"

#include "plugins/jobcomp/gpuidx/read_job.h"
#include "plugins/jobcomp/gpuidx/recorder.h"

namespace gpuidx::slurm {
namespace {

constexpr size_t kRememberedAllocations = 1 << 15;

void set_admin_comment(job_record_t& job, const Run& run) {
  const std::string before = text(job.admin_comment);
  const std::string after =
      with_gpus_word(before, run.holds(), job.restart_cnt > 0 || job.resize_time != 0,
                     [](std::string name) { return find_node_record2(name.data()) != nullptr; });
  if (after == before) return;
  xfree(job.admin_comment);
  job.admin_comment = xstrdup(after.c_str());
}

}  // namespace

Recorder::Recorder(const PluginSettings& settings, const Logger& log)
    : settings_(settings),
      options_(read_plugin_options(settings)),
      delivery_(options_.delivery, log),
      resizes_(options_.resized_jobs),
      resizes_forgotten_(log, "resized jobs cannot be remembered",
                         "resized jobs are remembered again"),
      ended_allocations_(kRememberedAllocations) {}

void Recorder::record(job_record_t& job) {
  std::optional<Run> run;
  try {
    run = spool(job);
  } catch (const std::exception& problem) {
    delivery_.count_lost(problem.what());
  }
  if (!run) return;
  if (options_.admin_comment) set_admin_comment(job, *run);
  try {
    resizes_.note(*run);
    if (run->state == "RESIZING") resizes_forgotten_.clear();
  } catch (const Error& problem) {
    resizes_forgotten_.raise(problem.what());
  }
}

std::optional<Run> Recorder::spool(const job_record_t& job) {
  line_.clear();
  std::optional<Run> run = read_job(job, options_, line_.object());
  if (is_repeat(job, *run)) return std::nullopt;
  const bool needs_each_hold =
      options_.admin_comment || job.resize_time != 0 || run->state == "RESIZING";
  if (const auto hold = needs_each_hold ? std::nullopt : hold_of_each_node(job)) {
    add_hold_of_each_node(line_, *hold);
  } else {
    add_gpus_and_start(job, *run);
  }
  run->run_id = make_run_id(*run);
  add_run_facts(line_, *run);
  delivery_.append(line_.view());
  return run;
}

// Before 25.11.3, requeueing a job that has ended calls the hook again for the same allocation.
// The store would keep the first record, but only if it got there first.
bool Recorder::is_repeat(const job_record_t& job, const Run& run) {
  if (run.state == "RESIZING" || run.nodes.empty()) return false;
  const Time identity[] = {run.jobid, job.start_time, run.submit};
  const uint64_t hash = stable_hash({reinterpret_cast<const char*>(identity), sizeof identity});
  const uint64_t before =
      std::exchange(ended_allocations_[run.jobid % kRememberedAllocations], hash);
  return before == hash && (job.job_state & JOB_REQUEUE) != 0;
}

void Recorder::add_gpus_and_start(const job_record_t& job, Run& run) const {
  bool was_resized = run.state != "RESIZING" && job.resize_time >= job.start_time;
  std::optional<Run> predecessor;
  try {
    if (has_run(job)) predecessor = resizes_.predecessor(run);
  } catch (const Error&) {
    was_resized = true;
    run.note_incomplete("the note of the job's previous resize was lost");
  }
  if (predecessor) {
    run.start = std::max(run.start, predecessor->end);
    run.gpu_alloc = gpus_kept(*predecessor, run);
  }
  if (!run.gpu_alloc) read_gpus(job, was_resized || predecessor, run);
}

}  // namespace gpuidx::slurm
