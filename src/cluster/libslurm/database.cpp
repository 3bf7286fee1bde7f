#include <cerrno>
#include <deque>
#include <map>

#include "base/error.h"
#include "cluster/libslurm/libslurm.h"
#include "cluster/libslurm/values.h"

namespace gpuidx::libslurm {
namespace {

using TresNames = std::map<std::string, std::string, std::less<>>;

template <typename Item>
std::vector<const Item*> items_of(SlurmList list) {
  std::vector<const Item*> items;
  if (list == nullptr) return items;
  auto* next = slurm_list_iterator_create(list);
  while (const void* item = slurm_list_next(next)) items.push_back(static_cast<const Item*>(item));
  slurm_list_iterator_destroy(next);
  return items;
}

TresNames load_tres_names(void* connection) {
  slurmdb_tres_cond_t all{};
  all.with_deleted = 1;
  SlurmList list = slurmdb_tres_get(connection, &all);
  if (list == nullptr) throw Error(slurm_strerror(errno));
  TresNames names;
  for (const auto* tres : items_of<slurmdb_tres_rec_t>(list)) {
    const std::string name = text_of(tres->name);
    names[std::to_string(tres->id)] = text_of(tres->type) + (name.empty() ? "" : "/" + name);
  }
  return names;
}

std::map<uint32_t, std::string> load_qos_names(void* connection) {
  slurmdb_qos_cond_t all{};
  include_deleted(all);
  std::map<uint32_t, std::string> names;
  for (const auto* qos : items_of<slurmdb_qos_rec_t>(slurmdb_qos_get(connection, &all))) {
    names[qos->id] = text_of(qos->name);
  }
  return names;
}

// "1=4,1001=2" becomes "cpu=4,gres/gpu=2".
std::string named_tres(const char* numbered, const TresNames& names, const char* memory_unit) {
  Strings items;
  for (const std::string_view item : split(numbered != nullptr ? numbered : "", ',')) {
    const size_t equals = item.find('=');
    const auto name = names.find(item.substr(0, equals));
    const auto count = to_integer(item.substr(equals + 1));  // Slurm's "no value" does not fit
    if (name == names.end() || !count) continue;
    items.push_back(
        fmt::format("{}={}{}", name->second, *count, name->second == "mem" ? memory_unit : ""));
  }
  return join(items, ",");
}

Run accounted_run(const slurmdb_job_rec_t& job, const TresNames& names) {
  Run run = common_facts(job);
  run.source = "sacct";
  run.cluster = text_of(job.cluster);
  run.jobid = job.jobid;
  run.restart_cnt = restarts_of(job);
  run.job_name = text_of(job.jobname);
  run.user_id = job.uid;
  run.username = job.user != nullptr ? job.user : user_name(job.uid);
  run.group_id = job.gid;
  run.groupname = group_name(job.gid);
  run.state = job.end == 0 ? State::kRunning : job_state(job.state);
  if (job.exitcode != NO_VAL) run.exit_code = format_exit_code(job.exitcode);
  if (run.nodes == "None assigned") run.nodes.clear();
  run.submit = job.submit;
  run.end = job.end != 0 ? job.end : std::max<Time>(now(), job.start);
  run.start = run.nodes.empty() || job.start == 0 ? run.end : std::min<Time>(job.start, run.end);
  // After a resize, some releases keep the job's start, and only its submit time is the run's own.
  if (run.submit <= run.end) run.start = std::max(run.start, run.submit);
  run.total_nodes = job.alloc_nodes;
  const std::string tres = named_tres(job.tres_alloc_str, names, "M");
  carry_text(run, "tres_alloc", tres);
  run.gpu_alloc = run.nodes.empty() ? GpuAllocation() : allocation_from_tres(tres);
  if (job.derived_ec != NO_VAL) carry_text(run, "derived_ec", format_exit_code(job.derived_ec));
  if (job.eligible > 0 && job.eligible <= run.end) {
    carry_text(run, "@eligible", format_utc(job.eligible));
  }
  carry_text(run, "wc_key", text_of(job.wckey));
  carry_text(run, "admin_comment", text_of(job.admin_comment));
  run.run_id = make_run_id(run);
  return run;
}

void add_steps(json::Builder& out, const slurmdb_job_rec_t& job, const TresNames& names) {
  out.array("steps");
  for (const auto* step : items_of<slurmdb_step_rec_t>(job.steps)) {
    const std::string usage = named_tres(step->stats.tres_usage_in_tot, names, "");
    const double seconds = static_cast<double>(step->tot_cpu_sec) + step->tot_cpu_usec / 1e6;
    // Without JobAcctGatherType, steps report zeros.
    if (step->end == 0 || (usage.empty() && seconds == 0)) continue;
    out.object().number("cpu_seconds", seconds).text("usage", usage).end();
  }
  out.end();
}

}  // namespace

std::string describe_accounting(const SlurmConf& conf, const Window& window,
                                const std::set<uint32_t>& jobids) {
  slurm_init(conf.path.empty() ? nullptr : conf.path.c_str());
  errno = 0;
  void* connection = slurmdb_connection_get(nullptr);
  if (connection == nullptr || errno != 0) throw Error(slurm_strerror(errno));
  const TresNames names = load_tres_names(connection);

  std::string cluster = lower(conf.get("clustername"));
  slurmdb_job_cond_t wanted{};
  wanted.cluster_list = slurm_list_create(nullptr);
  slurm_list_append(wanted.cluster_list, cluster.data());
  wanted.db_flags = SLURMDB_JOB_FLAG_NOTSET;
  wanted.flags = JOBCOND_FLAG_DUP | JOBCOND_FLAG_NO_TRUNC;
  if (jobids.empty()) wanted.flags |= JOBCOND_FLAG_NO_STEP;
  wanted.usage_start = std::max<Time>(window.from - 1, 1);  // 0 would mean midnight
  wanted.usage_end = std::min(window.to, now()) + 1;
  std::deque<slurm_selected_step_t> selected;
  if (!jobids.empty()) wanted.step_list = slurm_list_create(nullptr);
  for (const uint32_t jobid : jobids) {
    slurm_selected_step_t& job = selected.emplace_back();
    job.array_task_id = job.het_job_offset = NO_VAL;
    job.step_id.step_id = job.step_id.step_het_comp = NO_VAL;
    job.step_id.job_id = jobid;
    slurm_list_append(wanted.step_list, &job);
  }
  SlurmList jobs = slurmdb_jobs_get(connection, &wanted);
  if (jobs == nullptr) throw Error(slurm_strerror(errno));

  std::string lines;
  json::Builder out;
  auto qos_names = load_qos_names(connection);
  for (const auto* job : items_of<slurmdb_job_rec_t>(jobs)) {
    Run run = accounted_run(*job, names);
    run.qos = qos_names[job->qosid];
    add_run(out.object(), run);
    add_steps(out, *job, names);
    lines += out.finish() + "\n";
  }
  slurmdb_connection_close(&connection);
  return lines;
}

}  // namespace gpuidx::libslurm
