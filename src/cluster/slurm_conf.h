#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/text.h"

namespace gpuidx {

// The cluster-wide settings of slurm.conf, read from the file so that no daemon need be up.
struct SlurmConf {
  std::string path;                           // empty if the settings came from slurmctld
  std::map<std::string, std::string> values;  // by lower-case key
  Strings problems = {};                      // Include lines that lead nowhere

  // Empty if it is not set.
  std::string get(const std::string& lower_key) const;

  bool has_our_plugin() const { return ends_with(get("jobcomptype"), "gpuidx"); }
};

// How long to wait for one of its daemons: GPUIDX_SLURM_TIMEOUT, or 10.
int slurm_timeout_seconds();

// Follows Include lines, 16 deep at most.
SlurmConf read_slurm_conf(const std::string& path);

// From SLURM_CONF, the usual places, or the prefix of the Slurm on PATH; nothing if this machine
// has none. The prefix of `slurm_program`, if that is a path, comes before the usual places.
std::optional<SlurmConf> find_slurm_conf(const std::string& slurm_program = "");

// On PATH; empty if Slurm's commands are not there.
std::string find_scontrol();

// Runs one of Slurm's commands on this cluster, and returns what it prints. Throws Error.
std::string run_slurm_command(const SlurmConf& conf, Strings words, std::string input = "");

}  // namespace gpuidx
