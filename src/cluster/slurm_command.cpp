#include "cluster/slurm_command.h"

#include "base/subprocess.h"

namespace gpuidx {

std::string run_slurm_command(const SlurmConf& conf, Strings words) {
  return run_program(
      {std::move(words),
       {conf.path.empty() ? "SLURM_CONF" : "SLURM_CONF=" + conf.path, "SLURM_CLUSTERS"}},
      slurm_timeout_seconds());
}

}  // namespace gpuidx
