#include <cstring>
#include <memory>

#include "base/error.h"
#include "record/run_json.h"

#include "plugins/jobcomp/gpuidx/read_job.h"

namespace gpuidx::slurm {
namespace {

// Slurm's default max_script_size. Other texts are far shorter.
constexpr size_t kMaxText = size_t{4} << 20;
constexpr int kMaxAccountDepth = 1000;

// Writes Slurm's values, of which an empty text is left out.
class Fields {
 public:
  Fields(RunOutline& run, SpoolLine& out) : run_(run), out_(out) {}

  void number(std::string_view key, int64_t value) { out_.number(key, value); }
  void time(std::string_view key, Time value) { out_.time(key, value); }

  [[gnu::hot, gnu::noinline]] void text(std::string_view key, const char* value,
                                        size_t limit = SIZE_MAX) {
    if (value == nullptr || limit == 0 || *value == '\0') return;
    const size_t size = strnlen(value, std::min(limit, kMaxText + 1));
    if (size > kMaxText) run_.problems.push_back(fmt::format("{} was cut at 4 MiB", key));
    out_.text(key, {value, std::min(size, kMaxText)});
  }

  void exit_code(std::string_view key, uint32_t status) {
    if (status == 0 || status == NO_VAL) return out_.text(key, "0:0");
    out_.text(key, format_exit_code(status));
  }

 private:
  RunOutline& run_;
  SpoolLine& out_;
};

class AssociationsLocked {
 public:
  AssociationsLocked() {
    locks_.assoc = locks_.qos = READ_LOCK;
    assoc_mgr_lock(&locks_);
  }
  ~AssociationsLocked() { assoc_mgr_unlock(&locks_); }

 private:
  assoc_mgr_lock_t locks_{};
};

RunState state_of(uint32_t state) {
  const uint32_t base = state & JOB_STATE_BASE;
  if ((state & JOB_RESIZING) != 0) return State::kResizing;
  if ((state & JOB_REVOKED) != 0) return State::kRevoked;
  const bool says_why = base == JOB_NODE_FAIL || base == JOB_PREEMPTED;
  if (base == JOB_PENDING || ((state & JOB_REQUEUE) != 0 && !says_why)) return State::kRequeued;
  return RunState(job_state_string(base));
}

// Slurm then gives the time of the suspension as the end, though the GPUs were held until now.
bool ends_suspended(const job_record_t& job, const RunOutline& run) {
  return run.has_nodes && run.state != State::kResizing && job.suspend_time != 0 &&
         job.end_time == job.suspend_time;
}

void read_times(const job_record_t& job, RunOutline& run) {
  if (run.state == State::kResizing) {
    // end_time is still the projected limit, and resize_time is this resize's already.
    run.end = job.resize_time != 0 ? job.resize_time : now();
    run.start = job.start_time;
  } else {
    run.end = now();
    if (job.end_time != 0 && !ends_suspended(job, run))
      run.end = std::min<Time>(job.end_time, run.end);
    // A resize_time older than the start is left over from before a requeue.
    run.start = std::max(job.start_time, job.resize_time);
  }
  // Without nodes, start_time may be an estimate.
  if (!run.has_nodes || run.start == 0) run.start = run.end;
  run.end = std::max(run.end, run.start);
}

// suspend_time is the last suspension or resumption, and pre_sus_time all the running before it.
void read_suspensions(const job_record_t& job, const RunOutline& run, Fields& fields) {
  const bool is_suspended =
      ends_suspended(job, run) || (job.job_state & JOB_STATE_BASE) == JOB_SUSPENDED;
  const Time until = is_suspended ? run.end : std::min<Time>(job.suspend_time, run.end);
  const Time seconds = std::min(until - job.start_time - job.pre_sus_time, until - run.start);
  if (ends_suspended(job, run) && job.suspend_time < run.end)
    fields.time("@suspended", job.suspend_time);
  if (seconds <= 0) return;
  fields.number("suspended_seconds", seconds);
  fields.time("@suspended_until", until);
}

void read_details(const job_record_t& job, RunOutline& run, Fields& fields) {
  const auto& details = *job.details;
  run.submit = details.submit_time;
  fields.time("@submit", run.submit);
  if (details.begin_time != 0) {
    fields.time("@eligible", details.begin_time);
    const Time started = run.has_nodes ? job.start_time : run.start;
    if (started >= details.begin_time) fields.number("@queue_wait", started - details.begin_time);
  }
  fields.text("work_dir", details.work_dir);
  fields.text("std_in", details.std_in);
  fields.text("std_out", details.std_out);
  fields.text("std_err", details.std_err);
  fields.text("orig_dependency", details.orig_dependency);
  fields.text("excluded_nodes", details.exc_nodes);
  if (details.num_tasks != NO_VAL) fields.number("ntasks", details.num_tasks);
  for (const auto& [key, value] : {std::pair("ntasks_per_node", details.ntasks_per_node),
                                   std::pair("ntasks_per_tres", details.ntasks_per_tres),
                                   std::pair("cpus_per_task", details.cpus_per_task)}) {
    if (value != NO_VAL16) fields.number(key, value);
  }
}

void read_accounting(const job_record_t& job, Fields& fields) {
  if (job.assoc_ptr == nullptr && job.qos_ptr == nullptr) return;
  const AssociationsLocked locked;
  if (job.qos_ptr != nullptr) fields.text("qos", job.qos_ptr->name);
  std::string path;
  const slurmdb_assoc_rec_t* association = job.assoc_ptr;
  for (int depth = 0; association != nullptr && depth < kMaxAccountDepth; ++depth) {
    if (association->acct != nullptr) path.insert(0, "/" + text(association->acct));
    association = association->usage != nullptr ? association->usage->parent_assoc_ptr : nullptr;
  }
  fields.text("parent_accounts", path.c_str());
}

void read_partition(const job_record_t& job, const RunOutline& run, Fields& fields) {
  const part_record_t* partition =
      job.part_ptr != nullptr && has_our_layout(job.part_ptr) ? job.part_ptr : nullptr;
  // The job's own text may list all the partitions that it asked for.
  fields.text("partition", partition != nullptr && run.has_nodes ? partition->name : job.partition);
  const uint32_t minutes =
      job.time_limit == NO_VAL && partition != nullptr ? partition->max_time : job.time_limit;
  if (minutes < NO_VAL) fields.number("time_limit", minutes * kMinute);
}

void read_script(const job_record_t& job, Fields& fields) {
  const std::unique_ptr<buf_t, decltype(&free_buf)> script(get_job_script(&job), free_buf);
  if (script) fields.text("script", get_buf_data(script), size_buf(script));
}

}  // namespace

[[gnu::hot]] bool has_run(const job_record_t& job) {
  if (job.nodes == nullptr || *job.nodes == '\0') return false;
  if ((job.job_state & JOB_STATE_BASE) != JOB_PENDING) return true;
  // Back to pending: requeued, or else a heterogeneous start or a burst buffer failed.
  return (job.job_state & JOB_REQUEUE) != 0 && job.state_reason != FAIL_BURST_BUFFER_OP;
}

[[gnu::hot]] RunOutline read_job(const job_record_t& job, const PluginOptions& options,
                                 SpoolLine& out) {
  if (!has_our_layout(&job) || job.magic != JOB_MAGIC) {
    fail(
        "this slurmctld's jobs are not laid out as in the headers that the plugin was built "
        "with; rebuild it against this Slurm's own source");
  }
  RunOutline run;
  run.state = state_of(job.job_state);
  run.has_nodes = job.nodes != nullptr && *job.nodes != '\0';
  read_times(job, run);

  Fields fields(run, out);
  fields.number("gpuidx_format", kFormat);
  out.text("cluster", options.delivery.cluster);
  fields.number("jobid", job.job_id);
  if (job.array_task_id != NO_VAL) {
    fields.number("array_job_id", job.array_job_id);
    fields.number("array_task_id", job.array_task_id);
  }
  if (job.het_job_id != 0 && job.het_job_id != NO_VAL) {
    fields.number("het_job_id", job.het_job_id);
    fields.number("het_job_offset", job.het_job_offset);
  }
  fields.number("restart_cnt", job.restart_cnt);
  out.raw("batch", job.batch_flag != 0 ? "true" : "false");
  fields.text("job_name", job.name);
  fields.number("user_id", job.user_id);
  fields.number("group_id", job.group_id);
  fields.text("account", job.account);
  fields.text("reservation_name", job.resv_name);
  out.text("state", run.state.name());
  fields.exit_code("exit_code", job.exit_code);
  fields.text("failed_node", failed_node(job));
  if (run.has_nodes) out.text("nodes", job.nodes);
  fields.number("total_nodes", job.total_nodes);
  fields.number("total_cpus", job.total_cpus);
  fields.time("@end", run.end);
  if (job.suspend_time != 0) read_suspensions(job, run, fields);

  if (job.container == nullptr || *job.container == '\0') out.raw("container", kNoContainer);
  fields.text("container", job.container);
  fields.exit_code("derived_ec", job.derived_ec);
  fields.text("alloc_node", job.alloc_node);
  fields.text("wc_key", job.wckey);
  fields.text("tres_req", job.tres_fmt_req_str);
  fields.text("tres_alloc", job.tres_fmt_alloc_str);
  read_partition(job, run, fields);
  read_accounting(job, fields);
  const bool has_details =
      job.details != nullptr && has_our_layout(job.details) && job.details->magic == DETAILS_MAGIC;
  if (has_details) {
    read_details(job, run, fields);
  } else {
    run.problems.emplace_back("the job's details could not be read");
  }
  add_later_stock_fields(job, has_details ? job.details->features : nullptr, fields);
  if (options.send_comment) fields.text("comment", job.comment);
  if (options.send_script && job.batch_flag != 0) read_script(job, fields);
  return run;
}

}  // namespace gpuidx::slurm
