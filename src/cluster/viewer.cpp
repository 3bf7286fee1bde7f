#include "cluster/viewer.h"

#include <unistd.h>

#include "base/private_data.h"
#include "cluster/accounting.h"

namespace gpuidx {

bool Viewer::owns(const Run& run) const {
  // Both must fit: an id may have passed to someone else, and so may a name.
  return run.user_id ? run.user_id == uid && (run.username.empty() || is_named(run.username))
                     : is_named(run.username);
}

bool Viewer::may_see(const Run& run) const {
  return sees_all || owns(run) || (run.cluster == cluster && coordinated.count(run.account) != 0);
}

Viewer plain_viewer(const SlurmConf& conf, uint32_t uid) {
  Viewer viewer{uid, name_of_user(uid)};
  viewer.sees_all = uid == 0 || viewer.is_named(conf.get("slurmuser"));
  viewer.sees_nodes = !hides(conf.get("privatedata"), "node");
  viewer.cluster = lower(conf.get("clustername"));
  return viewer;
}

void add_rank(const SlurmConf& conf, Viewer& viewer) {
  if (viewer.sees_all || !has_accounting(conf)) return;
  const std::string rows = run_slurm_command(
      conf, {"sacctmgr", "--noheader", "--parsable2", "show", "user", "name=" + viewer.name,
             "withcoord", "format=User,AdminLevel,Coordinators"});
  for (const std::string_view row : split(rows, '\n')) {
    const auto cells = split(row, '|');
    if (cells.size() != 3 || cells[0] != viewer.name) continue;
    viewer.sees_all = cells[1] == "Operator" || cells[1] == "Administrator";
    for (const std::string& account : split_list(cells[2])) viewer.coordinated.insert(account);
  }
}

std::string accounting_private_data(const SlurmConf& conf) {
  if (!has_accounting(conf)) return "";
  return slurmdbd_private_data(run_slurm_command(conf, {"sacctmgr", "show", "configuration"}));
}

bool jobs_are_private(const SlurmConf& conf) {
  return closes_store(conf.get("privatedata")) || closes_store(accounting_private_data(conf));
}

bool sees_all_of_accounting(const SlurmConf& conf) {
  Viewer caller = plain_viewer(conf, getuid());
  if (caller.sees_all || !hides(accounting_private_data(conf), "job")) return true;
  add_rank(conf, caller);
  return caller.sees_all;
}

}  // namespace gpuidx
