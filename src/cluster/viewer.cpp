#include "cluster/viewer.h"

#include "base/users.h"
#include "cluster/accounting.h"
#include "cluster/slurm_command.h"

namespace gpuidx {

bool Viewer::may_see(const Run& run) const {
  // Both must fit: an id may have passed to someone else, and so may a name.
  const bool is_own = run.user_id
                          ? run.user_id == uid && (run.username.empty() || is_named(run.username))
                          : is_named(run.username);
  return sees_all || is_own || (run.cluster == cluster && coordinated.count(run.account) != 0);
}

Viewer plain_viewer(const SlurmConf& conf, uint32_t uid) {
  Viewer viewer{uid, name_of_user(uid)};
  viewer.sees_all = uid == 0 || viewer.is_named(conf.get("slurmuser"));
  viewer.sees_nodes = lower(conf.get("privatedata")).find("node") == std::string::npos;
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

}  // namespace gpuidx
