#pragma once

#include <string>

#include "base/text.h"
#include "base/utc.h"
#include "cluster/site_config.h"

namespace gpuidx::node {

struct NodeSettings {
  std::optional<std::string> given_store;
  SiteConfig site;  // from find_site
  std::string node;
  std::string state_directory;
  std::string jobs_directory;  // this node's, where the Prolog leaves a file for each job
  std::string sysfs;
  Strings devices;  // by IDX; empty to ask slurmd
  Time period = 0;
  Time refresh = 0;

  // A path from slurm.conf, for this node.
  std::string slurmd_path(const std::string& lower_key, const std::string& fallback) const;
};

// Nothing if the words only asked for the help or the version, which is printed. Throws Error.
std::optional<NodeSettings> read_settings(const Strings& words);

// Throws Error without a slurm.conf, or if the store is a directory that this node does not share.
void find_site(NodeSettings& settings);

}  // namespace gpuidx::node
