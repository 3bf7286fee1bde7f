#include "cluster/live.h"

#include <unistd.h>

#include <cstdlib>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/private_data.h"
#include "base/settings.h"
#include "base/subprocess.h"
#include "base/warnings.h"
#include "cluster/controller_view.h"
#include "cluster/libslurm/libslurm.h"
#include "cluster/viewer.h"
#include "record/run_json.h"

namespace gpuidx {
namespace {

constexpr uint32_t kUsualMinJobAge = 300;

NodeView node_view_from_json(const json::Value& value) {
  NodeView view{{}, json::text(value, "gres"), json::text(value, "gres_used")};
  view.node.name = json::text(value, "name");
  view.node.state = json::text(value, "state");
  view.node.reason = json::text(value, "reason");
  view.node.reason_time = json::time(value, "reason_time");
  view.node.is_drained = json::boolean(value, "drained").value_or(false);
  view.node.is_down = contains(Strings{"down", "drained", "future"}, view.node.state);
  return view;
}

JobView job_view_from_json(const json::Value& value) {
  return {run_from_json(value["run"]), json::texts(value, "node_order"), json::texts(value, "gres"),
          json::text(value, "gres_total"), json::boolean(value, "was_resized").value_or(false)};
}

DrainJob drain_job_from_json(const json::Value& value, const std::vector<Run>& runs) {
  DrainJob job{json::uint32(value, "jobid").value_or(0),
               json::time(value, "submit"),
               json::text(value, "reservation"),
               {}};
  for (const Run& run : runs) {
    if (run.jobid == job.jobid && !job.is_waiting()) job.gpus = distinct_gpus(run.holds());
  }
  try {
    if (job.is_waiting()) job.gpus = parse_gpus(json::text(value, "comment"));
  } catch (const Error&) {
    // Its comment was changed, so no card counts as drained by it.
  }
  return job;
}

LiveCluster ask_once(const SlurmConf& conf) {
  const json::Document answer =
      json::parse(in_child("slurmctld", slurm_timeout_seconds(),
                           [&] { return libslurm::describe_controller(conf); }),
                  SIZE_MAX);
  ControllerView view;
  view.cluster = json::text(answer, "cluster");
  view.time = json::time(answer, "time");
  // Operators see everything too, but only slurmdbd knows who they are.
  view.hides_jobs = hides(conf.get("privatedata"), "job") && !plain_viewer(conf, getuid()).sees_all;
  view.hides_nodes = json::boolean(answer, "hides_nodes").value_or(false);
  for (const json::Value& node : json::array(answer, "nodes")) {
    view.nodes.push_back(node_view_from_json(node));
  }
  for (const json::Value& job : json::array(answer, "jobs")) {
    view.jobs.push_back(job_view_from_json(job));
  }
  LiveCluster live = interpret(std::move(view));
  for (const json::Value& job : json::array(answer, "jobs")) {
    live.mail_users[json::uint32(job["run"], "jobid").value_or(0)] = json::text(job, "mail_user");
  }
  for (const json::Value& job : json::array(answer, "drains"))
    live.drains.push_back(drain_job_from_json(job, live.runs));
  // With MinJobAge=0 it forgets nothing, but an earlier setting may have.
  const Time memory = to_uint32(conf.get("minjobage")).value_or(kUsualMinJobAge);
  live.remembers_since = live.time - (memory != 0 ? memory : kUsualMinJobAge);
  for (const json::Value& job : json::array(answer, "ended")) {
    Run run = brief_run_from_json(job["run"]);
    if (run.end >= live.remembers_since) live.ended.push_back(std::move(run));
  }
  return live;
}

}  // namespace

const DrainJob* LiveCluster::drain_of(const Gpu& gpu) const {
  const DrainJob* found = nullptr;
  for (const DrainJob& job : drains) {
    if (contains(job.gpus, gpu) && (found == nullptr || !job.is_waiting())) found = &job;
  }
  return found;
}

const LiveNode* LiveCluster::node_named(const std::string& name) const {
  const auto found = std::lower_bound(
      nodes.begin(), nodes.end(), name,
      [](const LiveNode& node, const std::string& key) { return natural_less(node.name, key); });
  return found != nodes.end() && found->name == name ? &*found : nullptr;
}

std::optional<SlurmConf> find_cluster_settings() {
  if (std::optional<SlurmConf> conf = find_slurm_conf()) {
    for (const std::string& problem : conf->problems) warn(problem);
    return conf;
  }
  const bool names_server = std::getenv("SLURM_CONF_SERVER") != nullptr;
  if (std::getenv("SLURM_CONF") != nullptr || (!names_server && find_scontrol().empty()))
    return std::nullopt;
  try {
    const Settings settings = parse_settings_file(
        in_child("slurmctld", slurm_timeout_seconds(), libslurm::describe_settings));
    return SlurmConf{"", {settings.begin(), settings.end()}};
  } catch (const Error& error) {
    if (names_server) warn(fmt::format("SLURM_CONF_SERVER gave no settings: {}", error.what()));
    return std::nullopt;
  }
}

LiveCluster ask_controller(const SlurmConf& conf) {
  LiveCluster first = ask_once(conf);
  std::set<Gpu> doubted;
  for (const LiveNode& node : first.nodes) {
    for (const uint32_t index : node.leaked) doubted.insert({node.name, index});
  }
  if (doubted.empty()) return first;
  // A job that starts between the questions for jobs and for nodes looks like a leak, once.
  LiveCluster live = ask_once(conf);
  for (LiveNode& node : live.nodes) {
    for (const uint32_t index : std::exchange(node.leaked, {})) {
      if (doubted.count({node.name, index}) != 0) node.leaked.push_back(index);
    }
  }
  return live;
}

}  // namespace gpuidx
