#include "cluster/site_config.h"

#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "store/elastic/address.h"

namespace gpuidx {
namespace {

bool is_readable(const std::string& path) { return access(path.c_str(), R_OK) == 0; }

const std::string& key_file_of(const StoreOptions& store) {
  return store.client_key.empty() ? store.client_cert : store.client_key;
}

std::string find_own_config() {
  if (!from_environment("GPUIDX_CONF").empty()) return from_environment("GPUIDX_CONF");
  std::string user_directory = from_environment("XDG_CONFIG_HOME");
  if (user_directory.empty()) user_directory = from_environment("HOME") + "/.config";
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
  if (!is_readable(store.credentials_file)) store.credentials_file.clear();
  if (!is_readable(key_file_of(store))) {
    store.client_cert.clear();
    store.client_key.clear();
  }
}

std::string first_set(const Strings& texts) {
  const auto found =
      std::find_if(texts.begin(), texts.end(), [](auto& text) { return !text.empty(); });
  return found != texts.end() ? *found : "";
}

bool has_own_way_to(const StoreOptions& store) {
  if (store.location.empty()) return false;
  if (store.is_directory()) return access(store.location.c_str(), R_OK | X_OK) == 0;
  return has_own_secrets(store);
}

// The socket of `gpuidx serve`, if there is one and this user has no way of their own to the store.
std::string socket_for(const StoreOptions& store) {
  return access(serve_socket().c_str(), F_OK) != 0 || has_own_way_to(store) ? "" : serve_socket();
}

bool has_only_servers_of(const std::string& location, const std::string& trusted) {
  try {
    Strings urls;
    for (const auto& server : elastic::parse_address(trusted).servers)
      urls.push_back(server.base_url);
    const auto servers = elastic::parse_address(location).servers;
    return std::all_of(servers.begin(), servers.end(),
                       [&](auto& each) { return contains(urls, each.base_url); });
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

bool has_own_secrets(const StoreOptions& store) {
  return is_readable(store.credentials_file) || is_readable(key_file_of(store));
}

std::string serve_socket() {
  return first_set({from_environment("GPUIDX_SOCKET"), "/run/gpuidx.socket"});
}

SiteConfig find_site_config(const std::optional<std::string>& given_store,
                            std::optional<SlurmConf> slurm) {
  if (given_store && given_store->empty()) fail("--store is empty");
  SiteConfig site;
  site.slurm = std::move(slurm);
  if (site.slurm) site.cluster = lower(site.slurm->get("clustername"));
  const std::string own_config = find_own_config();
  StoreOptions own;
  if (!own_config.empty()) apply_own_config(own_config, own);

  const bool has_plugin = site.slurm && site.slurm->has_our_plugin();
  const std::string state = has_plugin ? site.slurm->get("statesavelocation") : "";
  const StatePaths paths(state.empty() ? "/var/spool" : state);
  const std::string plugin_store =
      has_plugin ? paths.store_for(site.slurm->get("jobcomploc"), site.slurm->get("jobcompparams"))
                 : "";
  const std::string variable = from_environment("GPUIDX_STORE");
  const std::string location =
      first_set({given_store.value_or(""), variable, own.location, plugin_store});
  if (location.empty()) {
    site.store.location = site.store.socket = socket_for(site.store);
    if (!site.store.socket.empty()) return site;
    fail(
        "no store is configured: give --store, set GPUIDX_STORE, put store= in gpuidx.conf, or "
        "set JobCompType=jobcomp/gpuidx in slurm.conf");
  }

  // Secrets go to no other server than the one that they were set for.
  if (location == plugin_store) {
    apply_plugin_parameters(*site.slurm, site.store);
    site.spool = site.store.spool = paths.spool();
  }
  const StoreOptions plugins = site.store;
  if (!own_config.empty()) apply_own_config(own_config, site.store);
  site.store.location = location;
  const bool has_secrets = !own.credentials_file.empty() || !own.client_cert.empty();
  if (has_secrets && !site.store.is_directory() &&
      !has_only_servers_of(location, first_set({own.location, plugin_store, variable}))) {
    site.store.credentials_file = plugins.credentials_file;
    site.store.client_cert = plugins.client_cert;
    site.store.client_key = plugins.client_key;
    site.notes.push_back(fmt::format(
        "the credentials of {} are not sent to {}; they are for the server of its store= line",
        own_config, site.store.shown()));
  }
  site.names_store = given_store || !variable.empty();
  if (!site.names_store) site.store.socket = socket_for(site.store);
  return site;
}

}  // namespace gpuidx
