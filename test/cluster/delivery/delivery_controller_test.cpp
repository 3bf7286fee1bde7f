// Exactly once, through what can happen to slurmctld.

#include <random>

#include "support/check.h"
#include "support/delivered.h"
#include "support/proxy.h"

namespace gpuidx::test {
namespace {

// A cluster whose store is behind a proxy, and which knows every job that it has ended.
struct Scene {
  Cluster cluster;
  Proxy proxy;
  std::string index = new_index_url();
  Strings jobs;
  size_t gpus = 0;

  Scene() {
    cluster.add_gpu_node("n1", 4, "a100");
    cluster.set("JobCompLoc", proxy.url_for(index));
    // Longer than any test: only an interruption can end a request that hangs.
    cluster.set("JobCompParams", "timeout=3600");
  }

  void end_held_jobs(int count) {
    const Strings ids = lines_of(cluster.output_of(
        fmt::format("for i in $(seq {}); do sbatch --parsable -H --wrap true; done", count)));
    cluster.output_of("scancel " + join(ids, " "));
    jobs.insert(jobs.end(), ids.begin(), ids.end());
  }

  void run_gpu_job() {
    jobs.push_back(cluster.submit("-G2"));
    cluster.wait_for_state(jobs.back(), "COMPLETED");
    gpus += 2;
  }

  // Slurm may hand out the id of a job that it had no time to save.
  void kill_and_restart() {
    cluster.act("stop slurmctld KILL");
    cluster.set("FirstJobId", std::to_string(std::stoi(jobs.back()) + 1));
    cluster.act("start slurmctld");
  }

  void signal_controller(const char* signal) const {
    cluster.output_of(fmt::format("kill -{} $(cat ../pid/slurmctld)", signal));
  }

  void require_each_once() {
    cluster.wait_until_delivered();
    require_equal(lines_of(query_jobs(index, "map(.jobid) | sort | .[]")), jobs);
    require_equal(query_gpu_documents(index, "length"), std::to_string(gpus));
    require_equal(cluster.run("gpuidx status --json | jq '.[0] | .dropped + .set_aside'").out,
                  "0\n");
    require_equal(periods_not_recording(), {});
  }

  std::vector<std::pair<Time, Time>> periods_not_recording() const {
    std::vector<std::pair<Time, Time>> periods;
    for (
        const std::string& line : lines_of(cluster.output_of(
            R"(jq -r '.not_recording[] | ."@start" + " " + ."@end"' ../state/gpuidx/spool/mark.json)"))) {
      const auto ends = split(line, ' ');
      periods.emplace_back(parse_utc(ends.at(0)).value(), parse_utc(ends.at(1)).value());
    }
    return periods;
  }
};

}  // namespace

Test(delivery_controller,
     a_store_that_hangs_stops_neither_reconfigure_nor_log_rotation_nor_shutdown) {
  Scene scene;
  scene.proxy.hang();
  scene.cluster.up();
  scene.run_gpu_job();
  wait_until("a request hangs", [&] { return scene.proxy.requests() > 0; });
  scene.signal_controller("USR2");
  scene.end_held_jobs(3);
  scene.cluster.output_of("scontrol reconfigure");
  scene.end_held_jobs(3);
  // A changed setting replaces the sender in the middle of its request.
  scene.cluster.set("JobCompParams", "timeout=3599");
  scene.cluster.output_of("scontrol reconfigure");
  scene.end_held_jobs(3);
  scene.cluster.act("stop slurmctld");
  require_equal(query_jobs(scene.index, "length"), "0");

  scene.proxy.heal();
  scene.cluster.act("start slurmctld");
  scene.require_each_once();
}

Test(delivery_controller, kill_9_at_any_point_loses_and_doubles_nothing) {
  Scene scene;
  scene.proxy.down();
  scene.cluster.up();
  scene.run_gpu_job();
  scene.end_held_jobs(20);
  // Saved, so that Slurm itself does not end these jobs a second time.
  scene.cluster.act("stop slurmctld");
  scene.cluster.act("start slurmctld");
  scene.kill_and_restart();

  // Stored, but never acknowledged.
  scene.proxy.up();
  scene.proxy.set_rule([&](const Request& request) {
    const Answer answer = Proxy::forward(request);
    return request.is_bulk() ? scene.proxy.never_answer() : answer;
  });
  wait_until("the records are stored", [&] { return query_jobs(scene.index, "length") != "0"; });
  scene.kill_and_restart();
  scene.proxy.heal();

  std::mt19937 random(9);
  for (int round = 0; round < 4; ++round) {
    scene.end_held_jobs(10);
    scene.cluster.output_of(fmt::format("sleep 0.{:03}", random() % 200));
    scene.kill_and_restart();
  }
  scene.require_each_once();
}

Test(delivery_controller, a_backup_takes_over_the_backlog_and_hands_back) {
  Scene scene;
  const Cluster& cluster = scene.cluster;
  cluster.act("backup");
  scene.proxy.down();
  cluster.up();
  cluster.act("start backup");
  scene.run_gpu_job();
  scene.end_held_jobs(5);

  cluster.output_of("scontrol takeover");
  const auto wait_for_control = [&](const std::string& log, const char* times) {
    wait_until("control has passed", [&] {
      return cluster.run("grep -c 'Running as primary' ../log/" + log).out == times;
    });
  };
  wait_for_control("backup.log", "1\n");
  scene.end_held_jobs(5);
  scene.proxy.up();
  scene.require_each_once();

  scene.proxy.hang();
  scene.end_held_jobs(5);
  cluster.act("start slurmctld");
  wait_for_control("slurmctld.log", "2\n");
  scene.end_held_jobs(5);
  scene.proxy.heal();
  scene.require_each_once();
}

Test(delivery_controller, time_under_another_plugin_is_listed_and_a_long_stop_is_not) {
  Scene scene;
  const Cluster& cluster = scene.cluster;
  const auto restart_with = [&](const std::string& type, const std::string& signal) {
    cluster.act("stop slurmctld " + signal);
    cluster.set("JobCompType", "jobcomp/" + type);
    cluster.act("start slurmctld");
  };
  // More than the plugin allows for Slurm's last save after a crash.
  const auto let_five_seconds_pass = [] {
    for (int i = 0; i < 5; ++i) next_second();
  };
  const auto end_a_job_unseen = [&] {
    const std::string job = cluster.submit("-H");
    cluster.output_of("scancel " + job);
    return std::stoll(cluster.output_of("SLURM_TIME_FORMAT=%s squeue -h -t all -o %e -j " + job));
  };
  cluster.up();
  scene.run_gpu_job();
  cluster.act("stop slurmctld");
  let_five_seconds_pass();
  cluster.act("start slurmctld");
  scene.end_held_jobs(1);
  scene.require_each_once();

  const Time switched = now();
  restart_with("none", "TERM");
  const Time first = end_a_job_unseen();
  restart_with("gpuidx", "TERM");
  const Time back = next_second();
  next_second();
  scene.end_held_jobs(1);
  wait_until("the mark is renewed", [&] {
    return cluster
               .run(fmt::format(R"(jq -e '."@seen" > "{}"' ../state/gpuidx/spool/mark.json)",
                                format_utc(back)))
               .status == 0;
  });

  // With no shutdown of the plugin, as at a reconfigure from 23.11 on.
  restart_with("none", "KILL");
  let_five_seconds_pass();
  const Time second = end_a_job_unseen();
  restart_with("gpuidx", "TERM");
  wait_until("the store has both periods", [&] {
    refresh_opensearch();
    return gpuidx("status --json --store " + scene.index + " | jq '.[0].not_recording | length'")
               .out == "2\n";
  });
  restart_with("gpuidx", "TERM");
  const auto periods = scene.periods_not_recording();
  require_equal(periods.size(), 2);
  require(switched <= periods[0].first && periods[0].first <= first && first <= periods[0].second &&
              periods[0].second <= back && periods[1].first <= second &&
              second <= periods[1].second,
          fmt::format("{} for jobs that ended at {} and {}", show(periods), first, second));
}

}  // namespace gpuidx::test
