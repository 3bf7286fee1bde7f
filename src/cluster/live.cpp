#include "cluster/live.h"

#include "base/subprocess.h"
#include "cluster/controller_view.h"
#include "cluster/libslurm/libslurm.h"
#include "record/run_json.h"

namespace gpuidx {
namespace {

NodeView node_view_from_json(const json::Value& value) {
  NodeView view{{}, json::text(value, "gres"), json::text(value, "gres_used")};
  view.node.name = json::text(value, "name");
  view.node.state = json::text(value, "state");
  view.node.reason = json::text(value, "reason");
  view.node.is_down = contains(Strings{"down", "drained", "future"}, view.node.state);
  return view;
}

JobView job_view_from_json(const json::Value& value) {
  return {run_from_json(value["run"]), json::texts(value, "node_order"), json::texts(value, "gres"),
          json::text(value, "gres_total"), json::boolean(value, "was_resized").value_or(false)};
}

}  // namespace

LiveCluster ask_controller(const SlurmConf& conf) {
  const json::Document answer = json::parse(in_child(
      "slurmctld", slurm_timeout_seconds(), [&] { return libslurm::describe_controller(conf); }));
  ControllerView view;
  view.cluster = json::text(answer, "cluster");
  view.time = json::time(answer, "time");
  view.hides_jobs = json::boolean(answer, "hides_jobs").value_or(false);
  view.hides_nodes = json::boolean(answer, "hides_nodes").value_or(false);
  for (const json::Value& node : json::array(answer, "nodes")) {
    view.nodes.push_back(node_view_from_json(node));
  }
  for (const json::Value& job : json::array(answer, "jobs")) {
    view.jobs.push_back(job_view_from_json(job));
  }
  return interpret(std::move(view));
}

}  // namespace gpuidx
