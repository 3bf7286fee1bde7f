#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/index_list.h"

namespace gpuidx::node {

// Slurm's numbers for the two steps that last as long as their job.
constexpr uint32_t kBatchStep = 0xfffffffb;
constexpr uint32_t kExternStep = 0xfffffffc;

// The steps on this node by job, from the socket that each keeps in SlurmdSpoolDir. Unlike cgroups,
// these are there under every ProctrackType.
std::map<uint32_t, std::set<uint32_t>> list_steps(const std::string& spool,
                                                  const std::string& node);

// What the environment of a step's first process says.
struct StepProcess {
  uint32_t jobid = 0;
  uint32_t step = 0;
  std::string username;
  Indices gpus;
};

// The job whose step daemon the process descends from.
std::optional<uint32_t> job_of_process(const std::string& proc, uint32_t pid);

// Looks at every process under `proc`, so it is slow.
std::vector<StepProcess> find_step_processes(const std::string& proc, const std::string& node);

}  // namespace gpuidx::node
