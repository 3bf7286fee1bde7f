// doc/install.md, followed on a cluster that has a past.

#include "base/json.h"
#include "support/accounting.h"
#include "support/check.h"
#include "support/fleet.h"

namespace gpuidx::test {
namespace {

// Three fleets of ten days, up to an hour ago. In the last two, most jobs on n3 fail.
std::vector<Run> month_with_a_bad_node() {
  std::vector<Run> runs;
  for (unsigned part = 0; part < 3; ++part) {
    Fleet fleet(part + 1);
    if (part > 0)
      fleet.spoil([](const Run& run) { return run.nodes == "n3" && run.jobid % 5 != 0; });
    const Time shift = now() - 5 * kHour - Fleet::day(10) - (2 - part) * 10 * kDay;
    for (Run& run : fleet.runs) {
      run.jobid = 1000 + runs.size();
      run.start += shift;
      run.end += shift;
      run.account = run.username < "u4" ? "vision" : "speech";
      runs.push_back(run);
    }
  }
  return runs;
}

// Makes the changes to slurm.conf that `gpuidx check` prints, and returns the commands after them.
Strings follow_the_plan(const Cluster& cluster) {
  Strings commands;
  for (const std::string& line : lines_of(cluster.output_of("gpuidx check"))) {
    if (starts_with(line, "To also see")) break;
    const std::string setting(trim(line.substr(std::min<size_t>(line.size(), 8))));
    if (starts_with(line, "  remove ")) {
      cluster.output_of(
          fmt::format("grep -x {0} $SLURM_CONF && sed -i '\\|^{0}$|d' $SLURM_CONF", setting));
    } else if (starts_with(line, "  add ")) {
      cluster.append("slurm.conf", setting);
    } else if (starts_with(line, "  ")) {
      commands.emplace_back(trim(line));
    }
  }
  return commands;
}

std::string run_accounted_job(const Cluster& cluster) {
  std::string job = cluster.submit("-A vision -G2 -w n1", "sleep 2");
  wait_until("accounting has job " + job, [&] {
    return cluster.run("sacct -aXnP -S now-1hour -o JobID,State | grep -x '" + job + "|COMPLETED'")
               .status == 0;
  });
  return job;
}

// As when a security release of Slurm cannot wait for the plugin to be rebuilt.
void check_the_way_back(const Cluster& cluster) {
  const std::string store = " --store " + cluster.path("state/gpuidx/history");
  cluster.output_of("cp $SLURM_CONF with-gpuidx.conf");
  cluster.set("JobCompType", "jobcomp/filetxt");
  cluster.set("JobCompParams", "");
  cluster.restart_when_idle();
  const std::string while_off = run_accounted_job(cluster);
  require_contains(cluster.output_of("gpuidx import --accounting" + store), "runs written: 1\n");
  const std::string later = run_accounted_job(cluster);
  cluster.output_of("cp with-gpuidx.conf $SLURM_CONF");
  cluster.restart_when_idle();
  wait_until("the gap is known", [&] {
    return cluster.run("gpuidx jobs -S now-1hour").err.find("not loaded") != std::string::npos;
  });
  require_contains(cluster.output_of("gpuidx import --accounting"), "runs written: 1\n");
  require_equal(
      cluster.output_of(fmt::format("gpuidx jobs -nP -o State -j {},{}", while_off, later)),
      "COMPLETED\nCOMPLETED");
  require_contains(cluster.output_of("gpuidx verify -S now-1day"), " 0 missing, 0 differ");
}

}  // namespace

Test(adoption, gives_up_nothing_and_answers_on_the_first_day) {
  const Cluster cluster;
  cluster.add_gpu_node("n1", 4, "a100");
  cluster.set("AccountingStorageTRES", "gres/gpu,gres/gpu:a100");
  cluster.set("JobCompType", "jobcomp/filetxt");
  cluster.set("JobCompLoc", cluster.path("jobs.log"));
  cluster.append("env", "export " + zone_with_hour_at(now() - kMinute));
  cluster.act("accounting");
  cluster.output_of("sacctmgr -i add account own; sacctmgr -i add user $(id -un) account=own");
  cluster.up();
  std::vector<Run> month = month_with_a_bad_node();
  month[0].carried.push_back(
      {"admin_comment", json::quote("ticket 7 gpus=" + month[0].nodes + ":3")});
  load_accounting(cluster, month);
  cluster.output_of("sacctmgr -i add user $(id -un) account=vision");
  const std::string before = run_accounted_job(cluster);
  next_second();

  const Strings commands = follow_the_plan(cluster);
  require_equal(commands.size(), 4);
  const std::string manual = output_of("cat " + source_path("doc/install.md"));
  for (const std::string& command : commands) {
    require_contains(manual, command);
    if (starts_with(command, "systemctl")) {
      cluster.restart_when_idle();
      wait_until("the sender has reported",
                 [&] { return cluster.run("gpuidx status").status == 0; });
    } else {
      // A year of days would only take longer.
      cluster.output_of(command + (ends_with(command, "365days") ? " -S now-32days" : ""));
    }
  }
  const Result suspects = cluster.run("gpuidx suspects -nP -o GPU,Verdict | grep suspect");
  require_equal(suspects.out, "n3|suspect\n");
  require_equal(cluster.output_of("gpuidx jobs -j 1000 -nP -o IDX,Type,QOS,User"),
                "3|a100|normal|" + month[0].username);
  require_equal(cluster.output_of("gpuidx import --accounting -S now-32days --json | jq -c '.[0] | "
                                  "[.runs, .already_stored]'"),
                fmt::format("[0,{}]", month.size() + 1));

  const std::string after = run_accounted_job(cluster);
  cluster.wait_until_delivered();
  require_equal(cluster.output_of("cut -d' ' -f1 ../jobs.log | xargs"),
                "JobId=" + before + " JobId=" + after);
  const Time end = next_second();
  const std::string billed = rolled_up(cluster, {end - 23 * kHour, end})(
      "AccountUtilizationByUser -T gres/gpu format=Account,Login,Used | grep '|.\\+|' | sort");
  require(lines_of(billed).size() > 10, billed);
  require_equal(cluster.output_of(fmt::format(
                    "gpuidx report -nP -t seconds --by account,user -S uts{} -E uts{} | sort",
                    end - 23 * kHour, end)),
                billed);
  check_the_way_back(cluster);
}

}  // namespace gpuidx::test
