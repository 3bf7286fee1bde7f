#pragma once

#include <string>

#include "cluster/slurm_conf.h"

namespace gpuidx::cli {

// PluginDir, or where Slurm looks without it.
std::string plugin_directories(const SlurmConf& conf);

// What to change on a site that does not run the plugin yet, so that it gives nothing up.
// `plugin_directory` is to be added to PluginDir, unless it is empty.
void print_setup_plan(const SlurmConf& conf, const std::string& plugin_directory);

}  // namespace gpuidx::cli
