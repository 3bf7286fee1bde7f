#pragma once

#include <map>
#include <string>

#include "support/shell.h"

namespace gpuidx::test {

// A scratch directory for servers; see test/sandbox/sandbox. All in it is stopped and removed
// with the object, or when the test's process dies.
class Sandbox {
 public:
  Sandbox();
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  std::string path(const std::string& relative = "") const;

  // Runs one action of the script, such as "stop slurmctld KILL", and returns its output.
  std::string act(const std::string& action) const;

 private:
  std::string path_;
};

// A private Slurm cluster named "lab", with our plugin and stand-in GPUs. Describe it, then up().
class Cluster : public Sandbox {
 public:
  Cluster();

  // A node with `count` GPUs of one type, or untyped.
  void add_gpu_node(const std::string& name, int count, const std::string& type = "") const;
  // In `gres_lines`, %d is the directory of the device files.
  void add_node(const std::string& name, const std::string& gres, const Strings& gres_lines) const;

  // Sets a key of slurm.conf, in place of an earlier value. An empty value unsets it.
  void set(const std::string& key, const std::string& value) const;
  void append(const std::string& file, const std::string& line) const;
  void up() const { act("up"); }
  // Restarts slurmctld once no job is left. Sooner, and the next job could start before its node
  // has registered, and get no GPU (doc/install.md).
  void restart_when_idle() const;

  // These run in the cluster's environment, where `gpuidx` is the staged one.
  Result run(const std::string& command) const;
  std::string output_of(const std::string& command) const;

  // sbatch with these options; returns the job's id. As root, `user` may be another account.
  std::string submit(const std::string& options, const std::string& script = "true",
                     const std::string& user = "") const;
  // A job that runs until release(), and then exits with status 0. Returns once every node's
  // Prolog has run.
  std::string start_job(const std::string& options, const std::string& user = "") const;
  void release(const std::string& job) const;
  // Starts the second run of a one-node job, which Slurm would put off for two minutes.
  void restart_requeued(const std::string& job) const;

  void wait_for_state(const std::string& job, const std::string& state) const;
  void wait_until_no_jobs() const;
  // Until the plugin has handed everything in its spool to the store, GPU documents included.
  void wait_until_delivered() const;

  // The independent truth: SLURM_JOB_GPUS by node, from the job's latest Prolog on each.
  std::map<std::string, std::string> prolog_gpus(const std::string& job) const;

  std::string controller_log() const;
};

// The URL of a job index that no other test uses, on the tests' shared OpenSearch.
std::string new_index_url();

// Makes everything written so far searchable.
void refresh_opensearch();

}  // namespace gpuidx::test
