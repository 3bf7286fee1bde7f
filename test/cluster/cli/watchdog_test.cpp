// Tries to make the watchdog mail twice, or cancel a job that it must not.

#include <atomic>
#include <thread>

#include "query/job_actions.h"
#include "support/collector_cluster.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

class WatchedCluster : public CollectorCluster {
 public:
  WatchedCluster() {
    for (const char* node : {"n1", "n2"}) add_gpu_node(node, 4, "a100");
    set("MailDomain", "lab.test");
    replace_file(path("sink"),
                 fmt::format("#!/bin/sh\necho $SLURM_JOB_ID $3 $(grep -c 'be cancelled') >>{}\n",
                             path("mailbox")),
                 0755);
    up();
    wait_for_directory_store();
    for (const char* node : {"n1", "n2"}) start_collector(node);
  }

  static std::string watchdog(const std::string& options) {
    return "gpuidx watchdog --warn-after 1s --mail-command ../sink -nP -o JobID,Action " + options;
  }

  // A line for each: the job, the address, and whether it spoke of cancelling.
  std::string mails() const { return output_of("touch ../mailbox; sort ../mailbox"); }
  std::string running() const { return output_of("squeue -h -t running -o %A | sort | xargs"); }

  void wait_for_plan(const std::string& options, const std::string& plan) const {
    wait_until("the plan is " + plan,
               [&] { return output_of("sleep 0.3; " + watchdog(options) + " | sort") == plan; });
  }
};

void check_names(const WatchedCluster& cluster) {
  for (const char* typo : {"users nwes", "partitions mian", "qos hihg", "reservations cuorse"}) {
    const Result result = cluster.run(cluster.watchdog(fmt::format("--act --exempt-{}", typo)));
    require_equal(result.status, 1);
    require_contains(result.err, fmt::format("'{}'", split(typo, ' ')[1]));
  }
  cluster.output_of(
      "scontrol create reservation reservation=course users=root start=now+2days duration=5 "
      "nodes=n1");
  require_lacks(
      cluster.output_of(cluster.watchdog("--act --exempt-users news,1 --exempt-partitions "
                                         "MAIN --exempt-reservations course")),
      "warn");
}

void check_full_store(const WatchedCluster& cluster, const std::string& options) {
  const std::string before = cluster.mails() + cluster.running();
  const Result result =
      cluster.run("echo keep_free=999999G >../full.conf; GPUIDX_CONF=$PWD/../full.conf " +
                  cluster.watchdog(options + " --act"));
  require_equal(result.status, 1);
  require_contains(result.err, "not stored");
  require_contains(result.out, "|none");
  require_equal(cluster.mails() + cluster.running(), before);
}

// The line that cannot be read may be the event that the job waits for.
void check_damaged_store(const WatchedCluster& cluster, const std::string& options) {
  const std::string before = cluster.mails() + cluster.running();
  const Result result = cluster.run(
      "month=../state/gpuidx/history/health/$(date -u +%Y-%m)\n"
      "echo torn >$month/1-00000000.ndjson; trap 'rm $month/1-00000000.ndjson' EXIT\n" +
      cluster.watchdog(options + " --act"));
  require_equal(result.status, 1);
  require_contains(result.err, "a sick card or an earlier warning may be hidden");
  require_equal(cluster.mails() + cluster.running(), before);
}

}  // namespace

Test(stored_actions, a_search_server_lets_one_of_several_watchdogs_go_ahead) {
  StoreOptions store;
  store.location = new_index_url();
  const Run run = make_run(7, now() - kHour, now(), "n1:0");
  store_runs(store.location, {run});
  Action warning{"lab", 0, "warn"};
  warning.jobid = run.jobid;
  warning.run_id = run.run_id;
  std::vector<ActionLog> logs;
  logs.reserve(3);
  for (int i = 0; i < 3; ++i) logs.emplace_back(store);
  std::atomic<int> mails{0};
  std::vector<std::thread> watchdogs;
  watchdogs.reserve(logs.size());
  for (ActionLog& log : logs) {
    watchdogs.emplace_back([&, own = &log] {
      if (!own->begin(warning, run, 0)) return;
      ++mails;
      own->finish({warning});
    });
  }
  for (std::thread& watchdog : watchdogs) watchdog.join();
  require_equal(mails.load(), 1);
}

Test(watchdog_cluster, cancels_only_an_idle_job_whose_owner_was_told) {
  const WatchedCluster cluster;
  cluster.put("n1", "xid0", "63");  // which is only to be watched
  const std::string own = cluster.start_job("-w n1 -G1 --mail-user=ada@example.test", "news");
  const std::string het = cluster.submit("-w n2 -G1 : -w n1 -G1", "sleep 600", "daemon");
  wait_until("all three run", [&] { return split(cluster.running(), ' ').size() == 3; });
  const std::string all = cluster.running();
  cluster.expect("health", R"(map(select(.action == "watch")) | length)", "1");
  cluster.wait_for_plan("", own + "|warn\n" + het + "|warn");
  check_names(cluster);
  check_full_store(cluster, "");
  check_damaged_store(cluster, "");

  cluster.output_of("for _ in 1 2 3; do " + cluster.watchdog("--act") + " & done; wait");
  require_equal(cluster.mails(), own + " ada@example.test 0\n" + het + " daemon@lab.test 0");
  const std::string cancel = "--cancel-after 2s";
  cluster.output_of("rm ../mailbox; sleep 3; " + cluster.watchdog(cancel + " --act"));
  require_equal(cluster.mails(), own + " ada@example.test 1\n" + het + " daemon@lab.test 1");
  cluster.wait_for_plan(cancel, own + "|cancel\n" + het + "|cancel");
  check_full_store(cluster, cancel);
  check_damaged_store(cluster, cancel);

  // Both set to work while the collector stands still.
  const std::string collector = "$(cat ../pid/collector-n1)";
  cluster.output_of("kill -STOP " + collector);
  for (const char* load : {"load0", "load1"}) cluster.put("n1", load, "95 1000 300");
  cluster.output_of(fmt::format("{} & sleep 4; kill -CONT {}; wait $!",
                                cluster.watchdog(cancel + " --act"), collector));
  require_equal(cluster.running(), all);

  cluster.output_of("scontrol suspend " + own);
  for (const char* load : {"load0", "load1"}) cluster.put("n1", load, "0 0 50");
  wait_until("the heterogeneous job is cancelled", [&] {
    require_lacks(cluster.output_of(cluster.watchdog(cancel + " --act")), own + "|cancel");
    return cluster.running().empty();
  });
  require_contains(cluster.output_of("scontrol show job " + het), "watchdog: 2 GPUs idle for");
  cluster.expect("idle -j " + het, "map(.returned_gpu_seconds > 0)", "[true,true]");
  const std::string suspended = "map(.unmeasured == \"suspended\" and .unmeasured_seconds >= 3)";
  cluster.expect("usage -j " + own, suspended, "[true]");
  require_lacks(
      cluster.output_of("scontrol resume " + own + "; " + cluster.watchdog(cancel + " --act")),
      "cancel");
  require_equal(cluster.running(), own);
  cluster.expect("usage -j " + own, suspended, "[true]");
}

}  // namespace gpuidx::test
