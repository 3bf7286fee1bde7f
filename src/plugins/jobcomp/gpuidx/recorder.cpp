#include "base/error.h"
#include "plugins/jobcomp/gpuidx/admin_comment.h"
#include "record/run_json.h"

#include "plugins/jobcomp/gpuidx/recorder.h"

namespace gpuidx::slurm {
namespace {

constexpr size_t kRememberedAllocations = 1 << 15;

// As much as it takes to find the GPUs, and to remember a resize.
Run run_of(const job_record_t& job, const RunOutline& outline) {
  Run run;
  run.jobid = job.job_id;
  run.state = outline.state;
  run.submit = outline.submit;
  run.start = outline.start;
  run.end = outline.end;
  run.nodes = text(job.nodes);
  for (const std::string& problem : outline.problems) run.note_incomplete(problem);
  return run;
}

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
      ended_allocations_(kRememberedAllocations) {
  if (const Strings& uncounted = options_.delivery.uncounted_gres; !uncounted.empty()) {
    log(Severity::kInfo, "not counted as GPUs: " + join(uncounted, ", "));
  }
}

[[gnu::hot]] void Recorder::record(job_record_t& job) {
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
    if (run->state == State::kResizing) resizes_forgotten_.clear();
  } catch (const Error& problem) {
    resizes_forgotten_.raise(problem.what());
  }
}

[[gnu::hot]] std::optional<Run> Recorder::spool(const job_record_t& job) {
  line_.start();
  const RunOutline outline = read_job(job, options_, line_);
  if (is_repeat(job, outline)) return std::nullopt;
  const bool is_plain = !options_.admin_comment && outline.problems.empty() &&
                        job.resize_time == 0 && outline.state != State::kResizing &&
                        !resizes_.remembers(job.job_id);
  std::optional<Run> run;
  if (!is_plain || !write_plain_gpus(job, line_)) run = write_any_gpus(job, outline);
  line_.time("@start", run ? run->start : outline.start);
  delivery_.append(line_.finish());
  return run;
}

// Before 25.11.3, requeueing a job that has ended calls the hook again for the same allocation.
// The store would keep the first record, but only if it got there first.
[[gnu::hot]] bool Recorder::is_repeat(const job_record_t& job, const RunOutline& run) {
  if (run.state == State::kResizing || !run.has_nodes) return false;
  const std::array identity{job.job_id, uint32_t(job.start_time), uint32_t(run.submit)};
  const auto before =
      std::exchange(ended_allocations_[job.job_id % kRememberedAllocations], identity);
  return (job.job_state & JOB_REQUEUE) != 0 && before == identity;
}

[[gnu::noinline]] Run Recorder::write_any_gpus(const job_record_t& job, const RunOutline& outline) {
  Run run = run_of(job, outline);
  bool was_resized = run.state != State::kResizing && job.resize_time >= job.start_time;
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
  if (run.gpu_alloc) line_.raw("gpu_alloc", gpu_alloc_json(*run.gpu_alloc));
  if (!run.incomplete.empty()) line_.text("incomplete", run.incomplete);
  return run;
}

}  // namespace gpuidx::slurm
