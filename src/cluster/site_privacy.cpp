// Apart from site_config.cpp, since the collector reads its site without linking libslurm.

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "cluster/site_config.h"
#include "cluster/viewer.h"

namespace gpuidx {
namespace {

// Of a directory with nothing in it yet, as after mkdir, or of none.
bool is_new_directory(const std::string& path) {
  return access(path.c_str(), F_OK) != 0 ||
         (access(path.c_str(), R_OK) == 0 && list_directory(path).empty());
}

// Whether this user would read others' jobs only because nobody has closed the store.
bool is_left_open(const SiteConfig& site) {
  const StoreOptions& store = site.store;
  Viewer caller = plain_viewer(*site.slurm, getuid());
  if (caller.sees_all || has_own_secrets(store)) return false;
  if (store.is_directory()) {
    // The plugin closes its own, which saves every command the question to slurmdbd.
    struct stat top {};
    if (site.slurm->has_our_plugin() || stat(store.location.c_str(), &top) != 0) return false;
    if (top.st_uid == caller.uid || (top.st_mode & S_IROTH) == 0) return false;
  }
  bool is_private = false;
  try {
    is_private = jobs_are_private(*site.slurm);
    if (is_private) add_rank(*site.slurm, caller);
  } catch (const Error&) {
    // An outage of slurmdbd must not lock users out of a cluster that hides nothing.
  }
  return is_private && !caller.sees_all;
}

}  // namespace

SiteConfig load_site_config(const std::optional<std::string>& given_store,
                            std::optional<SlurmConf> slurm) {
  SiteConfig site = find_site_config(given_store, std::move(slurm));
  if (!site.slurm || !site.store.socket.empty()) return site;
  if (site.store.is_directory() && is_new_directory(site.store.location)) {
    close_store_if_private(site);
  } else if (!site.names_store && is_left_open(site)) {
    site.store.socket = serve_socket();
  }
  return site;
}

void close_store_if_private(SiteConfig& site) {
  StoreOptions& store = site.store;
  if (!site.slurm || !store.is_directory() || store.world_readable == false || store.awaits_privacy)
    return;
  try {
    if (jobs_are_private(*site.slurm)) store.world_readable = false;
  } catch (const Error& error) {
    if (!is_new_directory(store.location)) return;
    // The plugin opens a directory that was made in doubt, but none that someone else made.
    store.awaits_privacy = true;
    if (access(store.location.c_str(), F_OK) == 0) store.world_readable = false;
    site.notes.push_back(fmt::format(
        "a new store is closed to other users, since slurmdbd may keep jobs private ({})",
        error.what()));
  }
}

}  // namespace gpuidx
