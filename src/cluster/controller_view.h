#pragma once

#include <string>
#include <vector>

#include "cluster/live.h"

namespace gpuidx {

struct NodeView {
  LiveNode node;  // without its GPUs
  std::string gres;
  std::string gres_used;
};

struct JobView {
  Run run;             // without its GPUs
  Strings node_order;  // its nodes in the order of the controller's table; empty if not known
  Strings gres;        // one for each of them
  std::string gres_total;
  bool was_resized = false;
};

// What slurmctld said, in Slurm's own spelling.
struct ControllerView {
  std::string cluster;
  Time time = 0;
  std::vector<NodeView> nodes;
  std::vector<JobView> jobs;
  bool hides_jobs = false;
  bool hides_nodes = false;
};

// Works out who holds which GPU of which type. Does no I/O.
LiveCluster interpret(ControllerView view);

}  // namespace gpuidx
