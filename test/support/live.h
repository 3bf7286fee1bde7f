#pragma once

#include "cluster/controller_view.h"
#include "support/runs.h"

namespace gpuidx::test {

inline NodeView node_view(const std::string& name, const std::string& gres,
                          const std::string& gres_used, const std::string& state = "mixed") {
  NodeView view{{}, gres, gres_used};
  view.node.name = name;
  view.node.state = state;
  view.node.is_down = state == "down";
  return view;
}

// A running job; `gres` has an entry for each of `nodes`.
inline JobView job_view(uint32_t jobid, const Strings& nodes, const Strings& gres,
                        const std::string& gres_total = "") {
  Run run = make_run(jobid, kMarchFirst, kMarchFirst + kHour, "");
  run.state = State::kRunning;
  run.nodes = join(nodes, ",");
  return {run, nodes, gres, gres_total, false};
}

inline LiveCluster live_cluster(std::vector<NodeView> nodes, std::vector<JobView> jobs,
                                bool hides_jobs = false) {
  const bool hides_nodes = nodes.empty();
  return interpret(
      {"lab", kMarchFirst + kHour, std::move(nodes), std::move(jobs), hides_jobs, hides_nodes});
}

}  // namespace gpuidx::test
