#include "node/steps.h"

#include <sys/stat.h>
#include <unistd.h>

#include "node/best_effort.h"

namespace gpuidx::node {
namespace {

constexpr int kMaxAncestors = 64;

std::string_view variable(std::string_view environment, const std::string& name) {
  for (const std::string_view entry : split(environment, '\0')) {
    if (starts_with(entry, name + "=")) return entry.substr(name.size() + 1);
  }
  return {};
}

// A step daemon calls itself "slurmstepd: [812.batch]". So may any user's process, but not as root.
std::optional<StepProcess> step_served_by(const std::string& process) {
  constexpr std::string_view kTitle = "slurmstepd: [";
  const std::string title = read_or_empty(process + "/cmdline");
  struct stat status {};
  if (!starts_with(title, kTitle) || stat((process + "/.").c_str(), &status) != 0 ||
      (status.st_uid != 0 && status.st_uid != geteuid())) {
    return std::nullopt;
  }
  const std::string id =
      title.substr(kTitle.size(), title.find_first_of("] +", kTitle.size()) - kTitle.size());
  const auto parts = split(id, '.');
  if (parts.size() != 2) return std::nullopt;
  const auto jobid = to_uint32(parts[0]);
  const auto step = parts[1] == "batch" ? kBatchStep : to_uint32(parts[1]);
  if (!jobid || !step) return std::nullopt;
  return StepProcess{*jobid, *step, "", {}};
}

// The stat file reads "pid (name) state parent ...", with any text for a name.
std::string parent_of(const std::string& process) {
  const std::string stat = read_or_empty(process + "/stat");
  const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
  return fields.size() > 2 ? std::string(fields[2]) : "";
}

}  // namespace

std::map<uint32_t, std::set<uint32_t>> list_steps(const std::string& spool,
                                                  const std::string& node) {
  std::map<uint32_t, std::set<uint32_t>> steps;
  for (const std::string& name : list_directory(spool)) {
    if (!starts_with(name, node + "_")) continue;
    const auto parts = split(std::string_view(name).substr(node.size() + 1), '.');
    const auto jobid = parts.size() >= 2 ? to_uint32(parts[0]) : std::nullopt;
    const auto step = jobid ? to_uint32(parts[1]) : std::nullopt;
    if (jobid && step) steps[*jobid].insert(*step);
  }
  return steps;
}

std::optional<uint32_t> job_of_process(const std::string& proc, uint32_t pid) {
  std::string ancestor = std::to_string(pid);
  for (int depth = 0; depth < kMaxAncestors && !ancestor.empty(); ++depth) {
    if (const auto step = step_served_by(proc + "/" + ancestor)) return step->jobid;
    ancestor = parent_of(proc + "/" + ancestor);
  }
  return std::nullopt;
}

std::vector<StepProcess> find_step_processes(const std::string& proc, const std::string& node) {
  std::map<std::string, std::optional<StepProcess>> by_parent;
  std::vector<StepProcess> found;
  for (const std::string& pid : list_directory(proc)) {
    if (!to_uint32(pid)) continue;
    const std::string parent = parent_of(proc + "/" + pid);
    if (by_parent.count(parent) == 0) by_parent[parent] = step_served_by(proc + "/" + parent);
    std::optional<StepProcess> step = by_parent[parent];
    if (!step) continue;
    const std::string environment = read_or_empty(proc + "/" + pid + "/environ");
    if (variable(environment, "SLURMD_NODENAME") != node) continue;
    step->username = variable(environment, "SLURM_JOB_USER");
    // srun carries the batch host's SLURM_JOB_GPUS to the other nodes, where it is wrong.
    const std::string_view gpus =
        variable(environment, step->step == kBatchStep ? "SLURM_JOB_GPUS" : "SLURM_STEP_GPUS");
    try {
      if (!gpus.empty()) step->gpus = parse_indices(gpus);
    } catch (const Error&) {
      continue;  // the job has rewritten its environment
    }
    found.push_back(*step);
  }
  return found;
}

}  // namespace gpuidx::node
