#pragma once

#include <string>

namespace gpuidx::cli {

// "-M CLUSTER " where Slurm's commands would reach another cluster without it. `local_cluster` is
// the one that they reach, or empty if that is not known.
std::string cluster_option(const std::string& cluster, const std::string& local_cluster);

// The scontrol line that drains a node, safe to paste into a shell. "gpuidx: " is put before the
// reason. Empty unless the names that it needs are plain.
std::string drain_command(const std::string& node, const std::string& cluster,
                          const std::string& local_cluster, const std::string& reason);

}  // namespace gpuidx::cli
