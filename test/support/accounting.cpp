#include "support/accounting.h"

#include <fcntl.h>

#include <set>

#include "base/error.h"
#include "base/file.h"

namespace gpuidx::test {
namespace {

constexpr size_t kRowsInAStatement = 5000;

std::string query_database(const Cluster& cluster, const std::string& redirection) {
  return output_of(fmt::format("mariadb --no-defaults -NB --socket={} slurm_acct_db {}",
                               cluster.path("mariadb/socket"), redirection));
}

std::map<std::string, std::string> ids_by_name(const Cluster& cluster, const std::string& select) {
  std::map<std::string, std::string> ids;
  for (const std::string& line : lines_of(query_database(cluster, "-e " + shell_quote(select)))) {
    ids[line.substr(line.find('\t') + 1)] = line.substr(0, line.find('\t'));
  }
  return ids;
}

void add_associations(const Cluster& cluster, const std::vector<Run>& runs) {
  std::map<std::string, std::set<std::string>> users;
  for (const Run& run : runs) users[run.account].insert(run.username);
  for (const auto& [account, names] : users) {
    cluster.output_of(
        fmt::format("sacctmgr -i add account {0}; sacctmgr -i add user {1} account={0}", account,
                    join({names.begin(), names.end()}, ",")));
  }
}

}  // namespace

void load_accounting(const Cluster& cluster, const std::vector<Run>& runs) {
  add_associations(cluster, runs);
  const auto users =
      ids_by_name(cluster, "select id_assoc, concat(user, '@', acct) from lab_assoc_table");
  const auto tres = ids_by_name(cluster, "select id, name from tres_table where type = 'gres'");
  const File sql(cluster.path("jobs.sql"), O_WRONLY | O_CREAT | O_TRUNC);
  for (size_t first = 0; first < runs.size(); first += kRowsInAStatement) {
    Strings rows;
    for (size_t i = first; i < std::min(runs.size(), first + kRowsInAStatement); ++i) {
      const Run& run = runs[i];
      const std::string held =
          fmt::format("1=8,4={0},{1}={3},{2}={3}", run.total_nodes.value(), tres.at("gpu"),
                      tres.at("gpu:" + run.holds()[0].type), gpu_count(run.holds()));
      const bool has_failed = run.state == State::kFailed;
      rows.push_back(
          fmt::format("({0},{0},{1},{2},'{3}',{4},{5},{5},{5},{6},'{7}','{7}',{8},{9},'{10}','{11}'"
                      ",'main',1,'{12}')",
                      run.jobid, users.at(run.username + "@" + run.account),
                      60000 + stable_hash(run.username) % 5000, run.nodes, run.total_nodes.value(),
                      run.start, run.end, held, has_failed ? 5 : 3, has_failed ? 256 : 0,
                      run.account, run.job_name, run.carried_text("admin_comment")));
    }
    sql.write(
        "insert ignore into lab_job_table (job_db_inx, id_job, id_assoc, id_user, nodelist, "
        "nodes_alloc, time_submit, time_eligible, time_start, time_end, tres_alloc, tres_req, "
        "state, "
        "exit_code, account, job_name, `partition`, id_qos, admin_comment) values " +
        join(rows, ",") + ";\n");
  }
  sql.write("analyze table lab_job_table;\n");
  query_database(cluster, "<" + sql.path());
}

std::string zone_with_hour_at(Time time) {
  return fmt::format("TZ=LAB+0:{:02}:{:02}", time % kHour / kMinute, time % kMinute);
}

std::function<std::string(const std::string&)> rolled_up(const Cluster& cluster,
                                                         const Window& window) {
  const std::string zone = zone_with_hour_at(window.to);
  cluster.act("stop slurmdbd");
  cluster.act(fmt::format("spawn slurmdbd bash -c '. ./env; {} exec slurmdbd -D'", zone));
  wait_until("slurmdbd answers",
             [&] { return cluster.run("sacctmgr -n list cluster").status == 0; });
  cluster.output_of(fmt::format("{} sacctmgr -i rollup uts{} uts{}", zone, window.from, window.to));
  return [&cluster, zone, window](const std::string& report) {
    return cluster.output_of(
        fmt::format("{} sreport -nP -t seconds cluster {} start=uts{} end=uts{} {}", zone,
                    report.substr(0, report.find(' ')), window.from, window.to,
                    report.substr(report.find(' '))));
  };
}

}  // namespace gpuidx::test
