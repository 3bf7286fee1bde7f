#pragma once

#include <optional>
#include <string>

#include "base/options.h"
#include "cluster/slurm_conf.h"
#include "store/store_options.h"

namespace gpuidx {

// What a program outside slurmctld knows of its surroundings.
struct SiteConfig {
  StoreOptions store;
  std::optional<SlurmConf> slurm;
  std::string cluster;  // this machine's; empty without a slurm.conf
  std::string spool;    // the plugin's, if slurm.conf sends its records to this store
  Strings notes;        // what the user should be told of it
};

constexpr Option kStoreOption{
    "store", "", "STORE", "a URL or directory (default: GPUIDX_STORE, gpuidx.conf, slurm.conf)"};

// Takes the store from `given_store`, else GPUIDX_STORE, gpuidx.conf or slurm.conf. gpuidx.conf is
// the file that GPUIDX_CONF names, else the user's in ~/.config, else the system's. Throws Error.
SiteConfig load_site_config(const std::optional<std::string>& given_store,
                            std::optional<SlurmConf> slurm = find_slurm_conf());

}  // namespace gpuidx
