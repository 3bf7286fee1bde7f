#include "cluster/site_config.h"

#include <unistd.h>

#include <cstdlib>

#include "base/error.h"
#include "base/file.h"

namespace gpuidx {
namespace {

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string find_own_config() {
  if (!environment("GPUIDX_CONF").empty()) return environment("GPUIDX_CONF");
  std::string user_directory = environment("XDG_CONFIG_HOME");
  if (user_directory.empty()) user_directory = environment("HOME") + "/.config";
  for (const std::string& directory : Strings{user_directory, GPUIDX_SYSCONFDIR, "/etc"}) {
    std::string path = directory + "/gpuidx.conf";
    if (access(path.c_str(), F_OK) == 0) return path;
  }
  return "";
}

void apply_own_config(const std::string& path, StoreOptions& store) {
  const std::optional<std::string> text = read_file(path);
  if (!text) fail("{} does not exist", path);
  try {
    for (const auto& [key, value] : parse_settings_file(*text)) {
      if (key == "store") {
        store.location = value;
      } else if (!apply_setting(store.settings(), key, value)) {
        fail("unknown setting '{:.40}'", key.substr(0, key.find(':')));
      }
    }
  } catch (const Error& error) {
    fail("{}: {}", path, error.what());
  }
}

// The plugin's own secrets serve only those who may read them, such as root on the controller.
void apply_plugin_parameters(const SlurmConf& slurm, StoreOptions& store) {
  for (const auto& [key, value] : parse_parameters(slurm.get("jobcompparams"))) {
    try {
      apply_setting(store.settings(), key, value);
    } catch (const Error&) {
      continue;  // slurmctld's log names it, and it must not stop a reader
    }
  }
  const auto is_readable = [](const std::string& path) { return access(path.c_str(), R_OK) == 0; };
  if (!is_readable(store.credentials_file)) store.credentials_file.clear();
  if (!is_readable(store.client_key.empty() ? store.client_cert : store.client_key)) {
    store.client_cert.clear();
    store.client_key.clear();
  }
}

}  // namespace

SiteConfig load_site_config(const std::optional<std::string>& given_store) {
  if (given_store && given_store->empty()) fail("--store is empty");
  SiteConfig site;
  site.slurm = find_slurm_conf();
  const std::string own_config = find_own_config();

  std::string location = given_store.value_or(environment("GPUIDX_STORE"));
  if (location.empty() && !own_config.empty()) {
    StoreOptions configured;
    apply_own_config(own_config, configured);
    location = configured.location;
  }
  if (site.slurm) site.cluster = lower(site.slurm->get("clustername"));
  if (site.slurm && ends_with(site.slurm->get("jobcomptype"), "gpuidx")) {
    const std::string state = site.slurm->get("statesavelocation");
    const StatePaths paths(state.empty() ? "/var/spool" : state);
    const std::string plugin_store = paths.store_for(site.slurm->get("jobcomploc"));
    if (location.empty()) location = plugin_store;
    // The plugin's credentials go to no other server.
    if (location == plugin_store) {
      apply_plugin_parameters(*site.slurm, site.store);
      site.spool = paths.spool();
    }
  }
  if (location.empty()) {
    fail(
        "no store is configured: give --store, set GPUIDX_STORE, put store= in gpuidx.conf, or "
        "set JobCompType=jobcomp/gpuidx in slurm.conf");
  }
  if (!own_config.empty()) apply_own_config(own_config, site.store);
  site.store.location = location;
  return site;
}

}  // namespace gpuidx
