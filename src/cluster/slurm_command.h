#pragma once

#include "cluster/slurm_conf.h"

namespace gpuidx {

// Runs one of Slurm's commands on this cluster, and returns what it prints. Throws Error.
std::string run_slurm_command(const SlurmConf& conf, Strings words);

}  // namespace gpuidx
