#include <cstring>
#include <memory>

#include "base/error.h"
#include "base/json.h"

#include "plugins/jobcomp/gpuidx/read_job.h"

namespace gpuidx::slurm {
namespace {

// Slurm's default max_script_size. Other texts are far shorter.
constexpr size_t kMaxText = size_t{4} << 20;
constexpr int kMaxAccountDepth = 1000;

// The stock plugin's fields that we only pass on. They go straight into the record.
class CarriedFields {
 public:
  CarriedFields(Run& run, json::Builder& out) : run_(run), out_(out) {}

  void raw(const char* key, std::string_view json) { out_.raw(key, json); }
  void number(const char* key, int64_t value) { out_.integer(key, value); }
  void time(const char* key, Time value) { out_.time_if(key, value); }

  void text(const char* key, const char* value, size_t limit = SIZE_MAX) {
    if (value == nullptr || limit == 0 || *value == '\0') return;
    const size_t size = strnlen(value, std::min(limit, kMaxText + 1));
    if (size > kMaxText) run_.note_incomplete(fmt::format("{} was cut at 4 MiB", key));
    out_.text(key, {value, std::min(size, kMaxText)});
  }

 private:
  Run& run_;
  json::Builder& out_;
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

std::string exit_code_text(uint32_t status) {
  return format_exit_code(status == NO_VAL ? 0 : status);
}

std::string state_name(uint32_t state) {
  const uint32_t base = state & JOB_STATE_BASE;
  if ((state & JOB_RESIZING) != 0) return "RESIZING";
  if ((state & JOB_REVOKED) != 0) return "REVOKED";
  const bool says_why = base == JOB_NODE_FAIL || base == JOB_PREEMPTED;
  if (base == JOB_PENDING || ((state & JOB_REQUEUE) != 0 && !says_why)) return "REQUEUED";
  return text(job_state_string(base));
}

void read_times(const job_record_t& job, Run& run) {
  if (run.state == "RESIZING") {
    // end_time is still the projected limit, and resize_time is this resize's already.
    run.end = job.resize_time != 0 ? job.resize_time : now();
    run.start = job.start_time;
  } else {
    run.end = job.end_time != 0 ? std::min<Time>(job.end_time, now()) : now();
    // A resize_time older than the start is left over from before a requeue.
    run.start = std::max(job.start_time, job.resize_time);
  }
  // Without nodes, start_time may be an estimate.
  if (run.nodes.empty() || run.start == 0) run.start = run.end;
  // A job that is resized while suspended "ends" at its suspension, before that.
  run.end = std::max(run.end, run.start);
}

void read_details(const job_record_t& job, Run& run, CarriedFields& fields) {
  const auto& details = *job.details;
  run.submit = details.submit_time;
  if (details.begin_time != 0) {
    fields.time("@eligible", details.begin_time);
    const Time started = run.nodes.empty() ? run.start : job.start_time;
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

void read_accounting(const job_record_t& job, Run& run, CarriedFields& fields) {
  if (job.assoc_ptr == nullptr && job.qos_ptr == nullptr) return;
  const AssociationsLocked locked;
  if (job.qos_ptr != nullptr) run.qos = text(job.qos_ptr->name);
  std::string path;
  const slurmdb_assoc_rec_t* association = job.assoc_ptr;
  for (int depth = 0; association != nullptr && depth < kMaxAccountDepth; ++depth) {
    if (association->acct != nullptr) path.insert(0, "/" + text(association->acct));
    association = association->usage != nullptr ? association->usage->parent_assoc_ptr : nullptr;
  }
  fields.text("parent_accounts", path.c_str());
}

void read_partition(const job_record_t& job, Run& run, CarriedFields& fields) {
  const part_record_t* partition =
      job.part_ptr != nullptr && has_our_layout(job.part_ptr) ? job.part_ptr : nullptr;
  // The job's own text may list all the partitions that it asked for.
  run.partition =
      text(partition != nullptr && !run.nodes.empty() ? partition->name : job.partition);
  const uint32_t minutes =
      job.time_limit == NO_VAL && partition != nullptr ? partition->max_time : job.time_limit;
  if (minutes < NO_VAL) fields.number("time_limit", minutes * kMinute);
}

void read_script(const job_record_t& job, CarriedFields& fields) {
  const std::unique_ptr<buf_t, decltype(&free_buf)> script(get_job_script(&job), free_buf);
  if (script) fields.text("script", get_buf_data(script), size_buf(script));
}

}  // namespace

bool has_run(const job_record_t& job) {
  if (job.nodes == nullptr || *job.nodes == '\0') return false;
  if ((job.job_state & JOB_STATE_BASE) != JOB_PENDING) return true;
  // Back to pending: requeued, or else a heterogeneous start or a burst buffer failed.
  return (job.job_state & JOB_REQUEUE) != 0 && job.state_reason != FAIL_BURST_BUFFER_OP;
}

Run read_job(const job_record_t& job, const PluginOptions& options, json::Builder& out) {
  if (!has_our_layout(&job) || job.magic != JOB_MAGIC) {
    fail(
        "this slurmctld's jobs are not laid out as in the headers that the plugin was built "
        "with; rebuild it against this Slurm's own source");
  }
  Run run;
  run.cluster = options.delivery.cluster;
  run.jobid = job.job_id;
  if (job.array_task_id != NO_VAL) {
    run.array_job_id = job.array_job_id;
    run.array_task_id = job.array_task_id;
  }
  if (job.het_job_id != NO_VAL) {
    run.het_job_id = job.het_job_id;
    run.het_job_offset = job.het_job_offset;
  }
  run.restart_cnt = job.restart_cnt;
  run.batch = job.batch_flag != 0;
  run.job_name = text(job.name);
  run.user_id = job.user_id;
  run.group_id = job.group_id;
  run.account = text(job.account);
  run.reservation_name = text(job.resv_name);
  run.state = state_name(job.job_state);
  run.exit_code = exit_code_text(job.exit_code);
  run.failed_node = text(failed_node(job));
  run.nodes = text(job.nodes);
  run.total_nodes = job.total_nodes;
  run.total_cpus = job.total_cpus;
  read_times(job, run);

  CarriedFields fields(run, out);
  if (text(job.container).empty()) fields.raw("container", kNoContainer);
  fields.text("container", job.container);
  fields.text("derived_ec", exit_code_text(job.derived_ec).c_str());
  fields.text("alloc_node", job.alloc_node);
  fields.text("wc_key", job.wckey);
  fields.text("tres_req", job.tres_fmt_req_str);
  fields.text("tres_alloc", job.tres_fmt_alloc_str);
  read_partition(job, run, fields);
  read_accounting(job, run, fields);
  const bool has_details =
      job.details != nullptr && has_our_layout(job.details) && job.details->magic == DETAILS_MAGIC;
  if (has_details) {
    read_details(job, run, fields);
  } else {
    run.note_incomplete("the job's details could not be read");
  }
  add_later_stock_fields(job, has_details ? job.details->features : nullptr, fields);
  if (options.send_comment) fields.text("comment", job.comment);
  if (options.send_script && job.batch_flag != 0) read_script(job, fields);
  return run;
}

}  // namespace gpuidx::slurm
