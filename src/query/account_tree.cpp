#include "query/report.h"

#include "base/error.h"
#include "base/warnings.h"
#include "cluster/accounting.h"

namespace gpuidx {

std::map<std::string, std::string> present_parents(RunQuery& query) {
  std::map<std::string, std::string> parents;
  const SiteConfig& site = query.site();
  if (!site.slurm || !has_accounting(*site.slurm) || !is_own_store(site, query.store()))
    return parents;
  try {
    const std::string rows = run_slurm_command(
        *site.slurm, {"sacctmgr", "--noheader", "--parsable2", "show", "association",
                      "cluster=" + site.cluster, "format=Account,ParentName"});
    for (const std::string_view row : split(rows, '\n')) {
      const auto cells = split(row, '|');
      if (cells.size() == 2 && !cells[1].empty()) parents.emplace(cells[0], cells[1]);
    }
  } catch (const Error& error) {
    warn(fmt::format("the parents of accounts are known only from the plugin's records: {}",
                     error.what()));
  }
  return parents;
}

NameSet accounts_below(RunQuery& query) {
  const NameSet& asked = query.filter().accounts;
  std::map<std::string, std::string> parents = present_parents(query);
  if (parents.empty()) {
    RunFilter any_account = query.filter();
    any_account.accounts.clear();
    query.store().runs(any_account, Detail::kBrief, [&](const Run& run) {
      const auto path = split(run.parent_accounts, '/');
      for (size_t i = 2; i < path.size(); ++i) {
        if (path[i] != path[i - 1]) parents.emplace(path[i], path[i - 1]);
      }
    });
  }
  NameSet below;
  for (size_t known = SIZE_MAX; known != below.size();) {
    known = below.size();
    for (const auto& [account, parent] : parents) {
      if (asked.count(parent) + below.count(parent) != 0 && asked.count(account) == 0)
        below.insert(account);
    }
  }
  return below;
}

}  // namespace gpuidx
