#pragma once

#include <map>
#include <string>
#include <vector>

#include "cluster/slurm_conf.h"
#include "record/run.h"

namespace gpuidx {

// A node's GPUs of one type. Slurm tells the type of an index only while it is busy.
struct NodeGpus {
  std::string type;  // empty if untyped
  uint32_t count = 0;
  uint32_t busy_count = 0;  // held whole
  Indices busy;             // those of them whose index Slurm tells, which may be fewer
};

// A GPU of which shards or MPS hold a part.
struct SharedGpu {
  std::string type;
  double share = 0;
};

// A node that has GPUs.
struct LiveNode {
  std::string name;
  std::string state;     // as in sinfo: idle, mixed, allocated, draining, drained, down, future
  bool is_down = false;  // as in sreport: down, future, or drained and empty
  std::string reason;
  Time reason_time = 0;
  bool is_drained = false;  // on purpose, whatever its state
  std::vector<NodeGpus> gpus;
  std::map<uint32_t, SharedGpu> shared;  // by index, where Slurm tells it
  bool has_unplaced_shares = false;      // shards or MPS are in use on GPUs that it does not tell
  Indices leaked = {};                   // busy for Slurm, though no job holds them

  uint32_t gpu_count() const {
    uint32_t count = 0;
    for (const NodeGpus& each : gpus) count += each.count;
    return count;
  }
};

// A job of `gpuidx drain`, pending or running.
struct DrainJob {
  uint32_t jobid = 0;
  Time submit = 0;
  std::string reservation;  // empty once it holds its card for good
  std::vector<Gpu> gpus;    // those that it waits for, or else the one that it holds

  bool is_waiting() const { return !reservation.empty(); }
};

// What slurmctld shows to this user.
struct LiveCluster {
  std::string cluster;
  Time time = 0;
  std::vector<Run> runs;        // RUNNING or SUSPENDED, with or without GPUs; each ends at `time`
  std::vector<LiveNode> nodes;  // by name
  bool hides_jobs = false;      // PrivateData is set, and this user may see only some
  bool hides_nodes = false;     // PrivateData keeps them from this user, so `nodes` is empty
  // The runs that ended since `remembers_since`, without their GPUs. Of one that a requeue or a
  // resize ended, the start and the nodes are gone too.
  std::vector<Run> ended = {};
  Time remembers_since = 0;
  std::map<uint32_t, std::string> mail_users = {};  // of `runs`, by job id; as its owner gave it
  std::vector<DrainJob> drains = {};

  // Null if there is none. A job that holds the card goes before one that waits for it.
  const DrainJob* drain_of(const Gpu& gpu) const;
  const LiveNode* node_named(const std::string& name) const;
};

// This machine's slurm.conf, or at a configless site the settings of the slurmctld that
// SLURM_CONF_SERVER or DNS names. Warns of what keeps it from being whole.
std::optional<SlurmConf> find_cluster_settings();

// Asks from a child process, so call it before starting threads. Throws Error if there is no answer
// within GPUIDX_SLURM_TIMEOUT seconds (default 10), or this build has no libslurm.
LiveCluster ask_controller(const SlurmConf& conf);

}  // namespace gpuidx
