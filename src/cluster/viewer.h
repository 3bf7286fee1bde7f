#pragma once

#include "cluster/slurm_conf.h"
#include "record/run_filter.h"

namespace gpuidx {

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
  bool may_see(const Run& run) const;
};

// What slurm.conf alone tells: root and SlurmUser see all.
Viewer plain_viewer(const SlurmConf& conf, uint32_t uid);

// Asks slurmdbd whether they are an operator or a coordinator. Throws Error.
void add_rank(const SlurmConf& conf, Viewer& viewer);

}  // namespace gpuidx
