#include "support/cluster.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/host_list.h"

namespace gpuidx::test {
namespace {

std::string sandbox_script() { return shell_quote(source_path("test/sandbox/sandbox")); }

}  // namespace

Sandbox::Sandbox() : path_(output_of(fmt::format("{} create {}", sandbox_script(), getpid()))) {}

Sandbox::~Sandbox() { run(fmt::format("{} {} destroy", sandbox_script(), path_)); }

std::string Sandbox::path(const std::string& relative) const {
  return relative.empty() ? path_ : path_ + "/" + relative;
}

std::string Sandbox::act(const std::string& action) const {
  return output_of(fmt::format("{} {} {}", sandbox_script(), path_, action));
}

Cluster::Cluster() { act("slurm"); }

void Cluster::add_gpu_node(const std::string& name, int count, const std::string& type) const {
  const std::string files = count == 1 ? "0" : fmt::format("[0-{}]", count - 1);
  add_node(
      name, fmt::format("gpu:{}{}", type.empty() ? "" : type + ":", count),
      {fmt::format("Name=gpu {} File=%d/nvidia{}", type.empty() ? "" : "Type=" + type, files)});
}

void Cluster::add_node(const std::string& name, const std::string& gres,
                       const Strings& gres_lines) const {
  std::string action = fmt::format("node {} {}", name, shell_quote(gres));
  for (const std::string& line : gres_lines) action += " " + shell_quote(line);
  act(action);
}

void Cluster::set(const std::string& key, const std::string& value) const {
  test::output_of(fmt::format("sed -i '/^{}=/d' {}", key, path("slurm.conf")));
  if (!value.empty()) append("slurm.conf", key + "=" + value);
}

void Cluster::append(const std::string& file, const std::string& line) const {
  File(path(file), O_WRONLY | O_CREAT | O_APPEND, 0644).write(line + "\n");
}

void Cluster::restart_when_idle() const {
  wait_until_no_jobs();
  act("stop slurmctld");
  act("start slurmctld");
}

Result Cluster::run(const std::string& command) const {
  return test::run(fmt::format(". {0}/env; cd {0}/work; {1}", path(), command));
}

std::string Cluster::output_of(const std::string& command) const {
  return test::output_of(fmt::format(". {0}/env; cd {0}/work; {1}", path(), command));
}

std::string Cluster::submit(const std::string& options, const std::string& script,
                            const std::string& user) const {
  const std::string as_user =
      user.empty() ? ""
                   : fmt::format("setpriv --reuid={0} --regid=$(id -g {0}) --clear-groups ", user);
  return output_of(fmt::format("{}sbatch --parsable -o /dev/null {} --wrap {}", as_user, options,
                               shell_quote(script)));
}

std::string Cluster::start_job(const std::string& options, const std::string& user) const {
  std::string job = submit(options, "until [ -e release-$SLURM_JOB_ID ]; do sleep 0.2; done", user);
  wait_for_state(job, "RUNNING");
  const size_t nodes = expand_hosts(output_of("squeue -h -o %N -j " + job)).size();
  wait_until("every Prolog of job " + job + " has run",
             [&] { return prolog_gpus(job).size() >= nodes; });
  return job;
}

void Cluster::release(const std::string& job) const { append("work/release-" + job, ""); }

void Cluster::restart_requeued(const std::string& job) const {
  wait_for_state(job, "PENDING");
  // Sooner, and slurmd would take the new run's credential for the one it has just revoked.
  next_second();
  next_second();
  output_of("scontrol update StartTime=now JobId=" + job);
  wait_until("job " + job + " runs again",
             [&] { return run("grep -c '^" + job + " ' ../prolog.log").out == "2\n"; });
}

void Cluster::wait_for_state(const std::string& job, const std::string& state) const {
  wait_until(fmt::format("job {} is {}", job, state),
             [&] { return run("squeue -h -t all -o %T -j " + job).out == state + "\n"; });
}

void Cluster::wait_until_no_jobs() const {
  wait_until(
      "no job is left", [&] { return output_of("squeue -ah -o %i").empty(); }, 300);
}

void Cluster::wait_until_delivered() const {
  wait_until("the spool is drained", [&] {
    return run("gpuidx status --json | jq -e '.[0] | .backlog + .gpu_backlog == 0'").out ==
           "true\n";
  });
}

std::map<std::string, std::string> Cluster::prolog_gpus(const std::string& job) const {
  std::map<std::string, std::string> by_node;
  for (const std::string& line : lines_of(read_file(path("prolog.log")).value_or(""))) {
    const auto words = split(line, ' ');
    if (words.size() == 4 && words[0] == job) by_node[std::string(words[2])] = words[3];
  }
  return by_node;
}

std::string Cluster::controller_log() const {
  return read_file(path("log/slurmctld.log")).value_or("");
}

std::string new_index_url() { return opensearch_url() + "/jobs-" + unique_name(); }

void refresh_opensearch() {
  // It fails while another test closes or deletes an index.
  wait_until("every index is refreshed",
             [] { return run("curl -sf -XPOST " + opensearch_url() + "/_refresh").status == 0; });
}

}  // namespace gpuidx::test
