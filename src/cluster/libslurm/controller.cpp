#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "base/host_list.h"
#include "cluster/libslurm/libslurm.h"
#include "cluster/libslurm/values.h"

namespace gpuidx::libslurm {
namespace {

std::string node_state_name(uint32_t state) {
  const uint32_t base = state & NODE_STATE_BASE;
  const bool has_jobs = base == NODE_STATE_ALLOCATED || base == NODE_STATE_MIXED ||
                        (state & NODE_STATE_COMPLETING) != 0;
  if (base == NODE_STATE_DOWN) return "down";
  if (base == NODE_STATE_FUTURE) return "future";
  if ((state & (NODE_STATE_DRAIN | NODE_STATE_FAIL)) != 0) return has_jobs ? "draining" : "drained";
  if (base == NODE_STATE_MIXED) return "mixed";
  if (base == NODE_STATE_ALLOCATED) return "allocated";
  if (has_jobs) return "completing";
  return base == NODE_STATE_IDLE ? "idle" : "unknown";
}

void add_node(json::Builder& out, const node_info_t& node) {
  out.object().text("name", node.name).text("state", node_state_name(node.node_state));
  out.text_if("reason", text_of(node.reason)).text("gres", text_of(node.gres));
  out.time_if("reason_time", node.reason_time);
  out.boolean("drained", (node.node_state & (NODE_STATE_DRAIN | NODE_STATE_FAIL)) != 0);
  out.text("gres_used", text_of(node.gres_used)).end();
}

// A job's GRES follow the order of the node table, which need not be that of the names.
Strings nodes_in_table_order(const slurm_job_info_t& job, const node_info_msg_t* table) {
  if (table == nullptr || job.node_inx == nullptr) return {};
  Strings names;
  for (const int32_t* range = job.node_inx; range[0] >= 0; range += 2) {
    for (int64_t i = range[0]; i <= range[1] && i < table->record_count; ++i) {
      names.push_back(text_of(table->node_array[i].name));
    }
  }
  // A node may be hidden, or the table may have changed between the two questions.
  return fold_hosts(names) == fold_hosts(expand_hosts(text_of(job.nodes))) ? names : Strings();
}

// suspend_time is the last suspension or resumption. pre_sus_time is all the time that the job ran
// before the last suspension.
void read_suspensions(const slurm_job_info_t& job, Run& run) {
  const Time until = run.state == State::kSuspended ? run.end : job.suspend_time;
  if (until <= run.start) return;
  run.suspended_until = until;
  run.suspended_seconds =
      std::clamp<Time>(until - job.start_time - job.pre_sus_time, 0, until - run.start);
}

Run running_run(const slurm_job_info_t& job, const std::string& cluster, Time time) {
  Run run = common_facts(job);
  run.source = "slurmctld";
  run.cluster = cluster;
  run.jobid = job_id_of(job);
  run.restart_cnt = job.restart_cnt;
  run.batch = job.batch_flag != 0;
  run.job_name = text_of(job.name);
  run.user_id = job.user_id;
  run.username = user_name(job.user_id).empty() ? text_of(job.user_name) : user_name(job.user_id);
  run.group_id = job.group_id;
  run.groupname = group_name(job.group_id);
  run.qos = text_of(job.qos);
  run.state = job_state(job.job_state & JOB_STATE_BASE);
  run.submit = job.submit_time;
  run.start = std::max(job.start_time, job.resize_time);
  run.end = std::max(time, run.start);
  read_suspensions(job, run);
  run.total_nodes = job.num_nodes;
  run.total_cpus = job.num_cpus;
  if (job.eligible_time != 0) carry_text(run, "@eligible", format_utc(job.eligible_time));
  carry_text(run, "tres_req", text_of(job.tres_req_str));
  carry_text(run, "tres_alloc", text_of(job.tres_alloc_str));
  carry_text(run, "work_dir", text_of(job.work_dir));
  carry_text(run, "wc_key", text_of(job.wckey));
  if (job.time_limit < NO_VAL) {
    run.carried.push_back({"time_limit", std::to_string(job.time_limit * kMinute)});
  }
  run.run_id = make_run_id(run);
  return run;
}

void add_job(json::Builder& out, const slurm_job_info_t& job, const Run& run,
             const node_info_msg_t* table) {
  add_run(out.object(), run);
  out.texts("node_order", nodes_in_table_order(job, table)).array("gres");
  for (uint32_t i = 0; i < job.gres_detail_cnt; ++i) {
    out.text(json::Builder::kItem, text_of(job.gres_detail_str[i]));
  }
  out.end().text("gres_total", text_of(job.gres_total)).text("mail_user", text_of(job.mail_user));
  out.boolean("was_resized", job.resize_time >= job.start_time).end();
}

void add_if_drain(json::Builder& out, const slurm_job_info_t& job) {
  if (job.user_id != 0 || text_of(job.name) != kDrainJob ||
      (job.job_state & JOB_STATE_BASE) > JOB_SUSPENDED)
    return;
  out.object().integer("jobid", job_id_of(job)).time_if("submit", job.submit_time);
  out.text("reservation", text_of(job.resv_name)).text("comment", text_of(job.comment)).end();
}

void add_ended_runs(json::Builder& out, const slurm_job_info_t& job, const std::string& cluster) {
  Run run = running_run(job, cluster, job.end_time);
  const uint32_t state = job.job_state & JOB_STATE_BASE;
  if (state > JOB_SUSPENDED && !run.nodes.empty()) {
    add_run(out.object(), run);
    out.end();
  }
  run.end = std::max(job.restart_cnt > 0 ? job.submit_time : 0, job.resize_time);
  if (run.end == 0) return;
  run.start = 1;
  run.nodes.clear();
  add_run(out.object(), run);
  out.end();
}

}  // namespace

std::string describe_settings() {
  slurm_init(nullptr);
  slurm_conf_t* conf = nullptr;
  if (slurm_load_ctl_conf(0, &conf) != SLURM_SUCCESS) throw Error(slurm_strerror(errno));
  const std::pair<const char*, const char*> settings[] = {
      {"ClusterName", conf->cluster_name},
      {"SlurmUser", conf->slurm_user_name},
      {"MailDomain", conf->mail_domain},
      {"JobCompType", conf->job_comp_type},
      {"JobCompLoc", conf->job_comp_loc},
      {"JobCompParams", conf->job_comp_params},
      {"StateSaveLocation", conf->state_save_location},
      {"AccountingStorageType", conf->accounting_storage_type},
      {"JobAcctGatherType", conf->job_acct_gather_type}};
  std::string lines = fmt::format("MinJobAge={}\n", conf->min_job_age);
  const auto word_if = [&](int flag, const char* word) {
    return (conf->private_data & flag) != 0 ? word : "";
  };
  lines += fmt::format("PrivateData={},{},{}\n", word_if(PRIVATE_DATA_JOBS, "jobs"),
                       word_if(PRIVATE_DATA_NODES, "nodes"), word_if(PRIVATE_DATA_USAGE, "usage"));
  for (const auto& [key, value] : settings) lines += fmt::format("{}={}\n", key, text_of(value));
  return lines;
}

std::string describe_controller(const SlurmConf& conf) {
  slurm_init(conf.path.empty() ? nullptr : conf.path.c_str());
  job_info_msg_t* jobs = nullptr;
  if (slurm_load_jobs(0, &jobs, SHOW_ALL | SHOW_DETAIL | SHOW_LOCAL) != SLURM_SUCCESS) {
    throw Error(slurm_strerror(errno));
  }
  const Time time = now();
  node_info_msg_t* nodes = nullptr;
  const int node_flags = SHOW_ALL | SHOW_DETAIL | SHOW_LOCAL | SHOW_FUTURE | SHOW_MIXED;
  if (slurm_load_node(0, &nodes, node_flags) != SLURM_SUCCESS && errno != ESLURM_ACCESS_DENIED) {
    throw Error(slurm_strerror(errno));
  }

  const std::string cluster = lower(conf.get("clustername"));
  json::Builder out;
  out.object().text("cluster", cluster).time_if("time", time);
  out.boolean("hides_nodes", nodes == nullptr);
  out.array("nodes");
  for (uint32_t i = 0; nodes != nullptr && i < nodes->record_count; ++i) {
    if (nodes->node_array[i].name != nullptr) add_node(out, nodes->node_array[i]);
  }
  out.end().array("jobs");
  for (uint32_t i = 0; i < jobs->record_count; ++i) {
    const slurm_job_info_t& job = jobs->job_array[i];
    const uint32_t state = job.job_state & JOB_STATE_BASE;
    if ((state == JOB_RUNNING || state == JOB_SUSPENDED) && (job.job_state & JOB_REVOKED) == 0) {
      add_job(out, job, running_run(job, cluster, time), nodes);
    }
  }
  out.end().array("drains");
  for (uint32_t i = 0; i < jobs->record_count; ++i) add_if_drain(out, jobs->job_array[i]);
  out.end().array("ended");
  for (uint32_t i = 0; i < jobs->record_count; ++i) {
    if ((jobs->job_array[i].job_state & JOB_REVOKED) == 0)
      add_ended_runs(out, jobs->job_array[i], cluster);
  }
  return out.finish();
}

}  // namespace gpuidx::libslurm
