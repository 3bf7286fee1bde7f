#pragma once

#include <string>
#include <tuple>

#include "delivery/delivery.h"

// In the plugin's file, this is followed by the release of Slurm that it was built for.
#define GPUIDX_BUILT_FOR "jobcomp/gpuidx was built for Slurm "

namespace gpuidx {

inline bool is_gpu_gres(std::string_view name) {
  return name == "gpu" || name == "shard" || name == "mps";
}

// What slurm.conf says.
struct PluginSettings {
  std::string cluster_name;
  std::string state_save_location;
  std::string job_comp_loc;
  std::string job_comp_params;
  bool jobs_are_private = false;
  std::string accounting_conf = {};  // the file's own path, if it names a slurmdbd
  std::string gres_types = {};

  auto members() const {
    return std::tie(cluster_name, state_save_location, job_comp_loc, job_comp_params,
                    jobs_are_private, accounting_conf, gres_types);
  }
  bool operator==(const PluginSettings& other) const { return members() == other.members(); }
};

struct PluginOptions {
  DeliveryOptions delivery;
  std::string resized_jobs;
  bool send_script = false;
  bool send_comment = false;
  bool admin_comment = false;

  // Those of JobCompParams.
  SettingTable settings();
};

// Never fails: what is wrong is left in delivery.configuration_error, and the rest applies.
PluginOptions read_plugin_options(const PluginSettings& settings);

}  // namespace gpuidx
