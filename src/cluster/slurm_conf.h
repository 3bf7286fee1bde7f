#pragma once

#include <map>
#include <optional>
#include <string>

namespace gpuidx {

// The cluster-wide settings of slurm.conf, read from the file so that no daemon need be up.
struct SlurmConf {
  std::string path;
  std::map<std::string, std::string> values;  // by lower-case key

  // Empty if it is not set.
  std::string get(const std::string& lower_key) const;
};

// How long to wait for one of its daemons: GPUIDX_SLURM_TIMEOUT, or 10.
int slurm_timeout_seconds();

// Follows Include lines, 16 deep at most.
SlurmConf read_slurm_conf(const std::string& path);

// From SLURM_CONF or the usual places; nothing if this machine has none.
std::optional<SlurmConf> find_slurm_conf();

}  // namespace gpuidx
