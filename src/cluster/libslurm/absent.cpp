// Stands in for the other files of this directory in a build without libslurm.
#include "base/error.h"
#include "cluster/libslurm/libslurm.h"

namespace gpuidx::libslurm {

constexpr const char* kAbsent = "this gpuidx was built without libslurm";

std::string describe_settings() { throw Error(kAbsent); }

std::string describe_controller(const SlurmConf& /*conf*/) { throw Error(kAbsent); }

std::string describe_accounting(const SlurmConf& /*conf*/, const Window& /*window*/,
                                const std::set<uint32_t>& /*jobids*/) {
  throw Error(kAbsent);
}

}  // namespace gpuidx::libslurm
