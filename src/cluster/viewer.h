#pragma once

#include <pwd.h>
#include <cstdint>
#include <string>
#include "cluster/slurm_conf.h"
#include "record/run_filter.h"

namespace gpuidx {

// The user's name, or the number where it has none. Not for use beside other threads.
inline std::string name_of_user(uint32_t uid) {
  const passwd* user = getpwuid(uid);
  return user != nullptr ? user->pw_name : std::to_string(uid);
}

// Someone who asks, and what Slurm lets them see under PrivateData.
struct Viewer {
  uint32_t uid = 0;
  std::string name;
  bool sees_all = false;
  bool sees_nodes = false;
  std::string cluster = {};
  NameSet coordinated = {};  // accounts of that cluster

  bool is_named(std::string_view username) const {
    return username == name || username == std::to_string(uid);
  }
  bool owns(const Run& run) const;
  bool may_see(const Run& run) const;
};

// What slurm.conf alone tells: root and SlurmUser see all.
Viewer plain_viewer(const SlurmConf& conf, uint32_t uid);

// These ask slurmdbd if there is one, and throw Error if it does not answer.

// Whether they are an operator or a coordinator.
void add_rank(const SlurmConf& conf, Viewer& viewer);

// PrivateData of slurmdbd.conf, which is what sacct and sreport obey.
std::string accounting_private_data(const SlurmConf& conf);

// Whether slurm.conf or slurmdbd.conf keeps users from each other's jobs or usage.
bool jobs_are_private(const SlurmConf& conf);

// Whether sacct shows every job to the user of this process.
bool sees_all_of_accounting(const SlurmConf& conf);

}  // namespace gpuidx
