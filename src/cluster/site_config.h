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
  std::string cluster;       // this machine's; empty without a slurm.conf
  std::string spool;         // the plugin's, if slurm.conf sends its records to this store
  Strings notes;             // what the user should be told of it
  bool names_store = false;  // the user did, with --store or GPUIDX_STORE
};

constexpr Option kStoreOption{
    "store", "", "STORE", "a URL or directory (default: GPUIDX_STORE, gpuidx.conf, slurm.conf)"};

// Where `gpuidx serve` listens, if it does.
std::string serve_socket();

// Whether this user can read a password or a key for the store.
bool has_own_secrets(const StoreOptions& store);

// Takes the store from `given_store`, else GPUIDX_STORE, gpuidx.conf or slurm.conf. gpuidx.conf is
// the file that GPUIDX_CONF names, else the user's in ~/.config, else the system's. Throws Error.
SiteConfig find_site_config(const std::optional<std::string>& given_store,
                            std::optional<SlurmConf> slurm = find_slurm_conf());

// The same for a command, which obeys PrivateData and may ask slurmdbd for it. Where jobs are
// private, a new directory will be closed, and users do not read a store that was left open.
SiteConfig load_site_config(const std::optional<std::string>& given_store,
                            std::optional<SlurmConf> slurm = find_slurm_conf());

// Where jobs are private, has the next writer close a directory store that exists already.
void close_store_if_private(SiteConfig& site);

}  // namespace gpuidx
