#pragma once

#include "cluster/slurm_conf.h"

namespace gpuidx {

enum class Named { kUser, kAccount, kPartition, kQos, kReservation };

// Whether Slurm has one of this name, as it is or in lower case. A user may be given by id. Without
// accounting, Slurm takes any name for an account. Throws Error if it cannot be asked.
bool slurm_knows(const SlurmConf& conf, Named what, const std::string& name);

}  // namespace gpuidx
