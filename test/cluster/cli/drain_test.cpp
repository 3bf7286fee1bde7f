// drain and resume, against what each node's Prolog saw.

#include "support/collector_cluster.h"

namespace gpuidx::test {
namespace {

constexpr const char* kLevels =
    R"jq(map("\(.gpu_id // .node) \(.action) \(.level)") | join(", "))jq";

// The indices that users' jobs have got on n1, from this job on.
std::string cards_given(const Cluster& cluster, const std::string& first_job) {
  return cluster.output_of(fmt::format(
      R"(for job in $(squeue -ah -t all -u nobody -o %A); do awk -v job=$job '$1 == job && job >= {} && $3 == "n1" {{ print $4 }}' ../prolog.log; done | tr , '\n' | sort -u | paste -sd,)",
      first_job));
}

void wait_for_output(const Cluster& cluster, const std::string& command,
                     const std::string& expected) {
  wait_until(command + " prints " + expected,
             [&] { return trim(cluster.run(command).out) == expected; });
}

// The indices that slurmctld has given to the jobs of drain, once nothing is reserved.
void wait_until_held(const Cluster& cluster, const std::string& indices) {
  wait_for_output(cluster, "scontrol show reservation | grep -c gpuidx", "0");
  wait_for_output(
      cluster,
      R"(for job in $(squeue -ah -n gpuidx-drain -o %A); do scontrol -d show job $job | grep -oP 'IDX:\K\d+' || echo none; done | sort | paste -sd,)",
      indices);
}

}  // namespace

Test(drain, a_busy_card_leaves_under_a_waiting_queue_and_is_down_for_every_question) {
  const CollectorCluster cluster;
  cluster.add_gpu_node("n1", 4, "a100");
  cluster.act("accounting");
  cluster.set("AccountingStorageEnforce", "associations,limits,qos");
  cluster.set("AccountingStorageTRES", "gres/gpu");
  cluster.set("JobCompLoc", new_index_url());
  cluster.output_of("sacctmgr -i add account team; sacctmgr -i add user nobody account=team");
  cluster.up();
  Strings running;
  for (int i = 0; i < 4; ++i) running.push_back(cluster.start_job("--gres=gpu:1", "nobody"));
  require_equal(cluster.prolog_gpus(running[2])["n1"], "2");
  Strings queued;
  for (int i = 0; i < 12; ++i)
    queued.push_back(cluster.submit("--gres=gpu:1", "sleep 1", "nobody"));

  const std::string plan = cluster.output_of("gpuidx drain n1:2");
  for (const std::string& part : Strings{"until job " + running[2] + " of nobody has ended",
                                         "a core", "whole node", "Nothing was changed"})
    require_contains(plan, part);
  require_lacks(cluster.output_of("scontrol show reservation; squeue -o %j"), "gpuidx");

  require_contains(
      cluster.output_of(
          "SBATCH_PARTITION=nowhere gpuidx drain n1:2 --reason \"it's \\$(bad) (IDX:0)\" --act"),
      "No new job gets n1:2");
  cluster.release(running[0]);
  cluster.wait_for_state(running[0], "COMPLETED");
  cluster.expect("health",
                 ".[0] | [.running_jobs, .out_of_service.waiting, .out_of_service.reason]",
                 R"([[")" + running[2] + R"x("],true,"it's $(bad) (IDX:0)"])x");
  cluster.release(running[2]);
  wait_until_held(cluster, "2");
  cluster.release(running[3]);
  for (const std::string& job : queued) cluster.wait_for_state(job, "COMPLETED");
  cluster.wait_for_state(running[1], "RUNNING");
  cluster.release(running[1]);
  const std::string wide = cluster.start_job("--gres=gpu:3", "nobody");
  require_equal(cluster.prolog_gpus(wide)["n1"], "0,1,3");
  require_equal(cards_given(cluster, queued[0]), "0,1,3");
  require_equal(cluster.output_of("squeue -h -n gpuidx-drain -o %l"), "UNLIMITED");

  cluster.expect("who n1", "map(.status)", R"(["held","held","down","held"])");
  const std::string metrics = cluster.output_of("gpuidx metrics");
  require_contains(metrics, R"(gpu_type="a100",state="down"} 1)");
  require_contains(metrics, R"(gpuidx_out_of_service{cluster="lab",gpu="n1:2"} 1)");
  require_lacks(metrics, R"(account="root")");
  const std::string holder = cluster.output_of("squeue -h -n gpuidx-drain -o %A");
  require_equal(cluster.output_of("srun --jobid " + holder + " printenv SLURM_STEP_GPUS"), "2");
  require_contains(cluster.output_of("gpuidx drain n1:2 --act"), "held by job " + holder);

  cluster.release(wide);
  require_contains(cluster.output_of("gpuidx resume n1:2"), "Nothing was changed");
  cluster.wait_for_state(holder, "RUNNING");
  cluster.output_of("gpuidx resume n1:2 --act");
  cluster.wait_until_no_jobs();
  wait_until_held(cluster, "");
  cluster.wait_for_state(cluster.submit("--gres=gpu:4", "true", "nobody"), "COMPLETED");
  cluster.wait_until_delivered();
  refresh_opensearch();
  cluster.expect("health -S now-1hour", "map(.event)", R"(["drain","resume"])");
  cluster.expect("report --by user -S now-1hour", "map(.username)", R"(["nobody"])");
  wait_for_output(cluster, "sacct -nXP -o State -j " + holder + " | cut -c1-9", "CANCELLED");
  const double held = std::stod(cluster.output_of("sacct -nXP -o ElapsedRaw -j " + holder));
  require_near(
      std::stod(cluster.output_of(
          "gpuidx report --by gpu --gpu n1:2 -S now-1hour --json | jq '.[0].down_seconds'")),
      held, 2);
  cluster.expect("suspects --gpu n1:2 --timeline",
                 R"([.[0].timeline[] | select(.username == "root") | .result] | unique)",
                 R"(["ignored"])");
}

Test(drain, a_sick_card_is_critical_again_when_its_holder_is_lost_and_is_closed_while_held) {
  const CollectorCluster cluster;
  cluster.add_gpu_node("n1", 4);
  cluster.up();
  cluster.wait_for_directory_store();
  cluster.start_collector("n1");
  const std::string open_cards = "cd ../gpus/n1; echo open?";
  const std::string alert =
      R"(gpuidx_gpu_needs_action{cluster="lab",gpu="n1:1",action="replace"} 1)";
  const auto require_status = [&](int status) {
    for (const char* command : {"gpuidx health", "gpuidx health --local"})
      require_equal(cluster.run(command).status, status);
    require_equal(cluster.output_of("gpuidx metrics").find(alert) != std::string::npos,
                  status == 2);
  };
  cluster.put("n1", "health1", "failed 1");
  cluster.expect("health", kLevels, R"("n1_gpu1 replace critical")");
  require_status(2);
  wait_for_output(cluster, open_cards, "open0 open1 open2 open3");

  for (int round = 0; round < 2; ++round) {
    cluster.output_of("{ gpuidx health || true; } | grep -o 'gpuidx drain .*' | sh");
    wait_until_held(cluster, "1");
    require_status(0);
    const std::string told = cluster.output_of("gpuidx health");
    require_contains(told, "OK: 1 GPU out of service, 3 GPUs without");
    require_contains(told, "(serial SN-n1-1): bad memory could not be remapped");
    require_contains(cluster.output_of("gpuidx n1:1"), "out of service since");
    wait_for_output(cluster, open_cards, "open0 open2 open3");
    require_equal(
        cluster.output_of(
            "gpuidx idle --running --for 1s --json; gpuidx watchdog --warn-after 1s --json"),
        "[]\n[]");
    require_equal(cluster.output_of("gpuidx idle --all --json; gpuidx usage --json"), "[]\n[]");
    cluster.output_of("scancel -n gpuidx-drain");
    cluster.wait_until_no_jobs();
    require_status(2);
    require_contains(cluster.run("gpuidx health").out, "the job that held it is gone");
  }
  require_contains(cluster.output_of("gpuidx resume n1:1"), "is still critical");
  cluster.put("n1", "health1", "");
  cluster.output_of("gpuidx resume n1:1 --repaired --act");
  cluster.expect("health", kLevels, R"("")");

  // One that asks for a reset is closed too, and a reset is noticed without a restart.
  cluster.put("n1", "health3", "pending 1");
  wait_for_output(cluster, open_cards, "open0 open1 open2");
  cluster.put("n1", "health3", "");
  cluster.expect("health", kLevels, R"("")");
  require_lacks(cluster.collector_log("n1"), "cannot read");

  cluster.put("n1", "xid0", "79");
  cluster.expect("health", kLevels, R"("n1_gpu0 reboot critical")");
  require_contains(cluster.run("gpuidx drain n1:0 --act").err, "needs a reboot");
  cluster.output_of("gpuidx drain n1 --act");
  cluster.expect("health", kLevels, R"("n1 none ok, n1_gpu0 reboot ok")");
  cluster.output_of("gpuidx resume n1 --act");
  cluster.expect("health", kLevels, R"("n1_gpu0 reboot critical")");
}

Test(drain, either_command_can_be_killed_at_any_step_and_two_cards_can_wait_at_once) {
  const Cluster cluster;
  cluster.add_gpu_node("n1", 3);
  cluster.up();
  // Kills its caller once so many of Slurm's commands have changed something.
  cluster.append("work/dying", R"(#!/bin/bash
PATH=${PATH#*:} "${0##*/}" "$@" || exit
[[ $* == *show* ]] || { echo >>steps; (($(wc -l <steps) < LAST_STEP)) || kill -KILL $PPID; })");
  cluster.output_of(
      "chmod +x dying; mkdir bin; for name in scontrol sbatch scancel; do ln -s ../dying "
      "bin/$name; done");
  const std::string busy = cluster.start_job("--gres=gpu:3", "nobody");
  const auto kill_at = [&](int step, const std::string& command) {
    require_equal(cluster
                      .run(fmt::format(
                          "rm -f steps; PATH=$PWD/bin:$PATH LAST_STEP={} gpuidx {} --act; exit $?",
                          step, command))
                      .status,
                  137);
  };
  const std::string leftovers =
      "scontrol show reservation | grep -c ^ReservationName; squeue -h -n gpuidx-drain | wc -l";
  for (const int step : {1, 2, 4}) {
    kill_at(step, "drain n1:1");
    cluster.output_of("gpuidx drain n1:1 --act");
    require_equal(cluster.output_of(leftovers), "1\n3");
    kill_at(1, "resume n1:1");
    cluster.output_of("gpuidx resume n1:1 --act");
    require_equal(cluster.run(leftovers).out, "0\n0\n");
  }
  cluster.output_of("gpuidx drain n1:0 --act; gpuidx drain n1:1,2 --act; gpuidx resume n1:1 --act");
  const std::string next = cluster.submit("--gres=gpu:1", "true", "nobody");
  cluster.release(busy);
  wait_until_held(cluster, "0,2");
  cluster.wait_for_state(next, "COMPLETED");
  require_equal(cluster.prolog_gpus(next)["n1"], "1");

  // On a drained node, the card is safe before the node returns.
  cluster.output_of("gpuidx resume n1:0,2 --act; gpuidx drain n1 --reason fan --act");
  require_contains(cluster.output_of("gpuidx drain n1:0 --act"), "once n1 is back in service");
  const std::string last = cluster.submit("--gres=gpu:2", "true", "nobody");
  cluster.output_of("gpuidx resume n1 --act");
  cluster.wait_for_state(last, "COMPLETED");
  require_equal(cluster.prolog_gpus(last)["n1"], "1,2");
}

Test(drain, under_preemption_by_qos_it_ends_no_job_and_says_what_could_end_its_own) {
  const Cluster cluster;
  cluster.add_gpu_node("n1", 2);
  cluster.act("accounting");
  cluster.set("AccountingStorageEnforce", "associations,qos");
  cluster.set("PreemptType", "preempt/qos");
  cluster.set("PreemptMode", "CANCEL");
  cluster.output_of(
      "sacctmgr -i add qos spare,calm; sacctmgr -i modify qos normal set preempt=spare; "
      "sacctmgr -i add qos urgent preempt=calm; sacctmgr -i modify user root set qos+=calm; "
      "sacctmgr -i add account team; sacctmgr -i add user nobody account=team qos=spare");
  cluster.up();
  const std::string victim = cluster.start_job("--gres=gpu:2 --qos spare", "nobody");
  require_contains(cluster.run("gpuidx drain n1:0 --act").err, "could preempt job " + victim);
  // Slurm refuses this one, and the reservation must not stay.
  require_contains(cluster.run("gpuidx drain n1:0 --qos urgent --act").err, "cannot be held alone");
  wait_until_held(cluster, "");
  require_contains(cluster.output_of("gpuidx drain n1:0 --qos calm --act; sleep 2"),
                   "QOS urgent can preempt it");
  cluster.release(victim);
  cluster.wait_for_state(victim, "COMPLETED");
  wait_until_held(cluster, "0");
}

Test(drain, it_preempts_nobody_and_refuses_where_one_card_cannot_be_held) {
  const Cluster cluster;
  for (const char* node : {"n1", "n2", "whole"}) cluster.add_gpu_node(node, 2);
  cluster.add_node("shared", "gpu:1,shard:4", {"Name=gpu File=%d/nvidia0", "Name=shard Count=4"});

  cluster.set("PreemptType", "preempt/partition_prio");
  cluster.set("PreemptMode", "CANCEL");
  cluster.set("PartitionName", "main Nodes=n1,n2,shared Default=YES MaxTime=1 PriorityTier=1");
  cluster.append("slurm.conf",
                 "PartitionName=urgent Nodes=n1,n2 PriorityTier=9\nPartitionName=big Nodes=whole "
                 "OverSubscribe=EXCLUSIVE");
  cluster.up();
  const std::pair<const char*, const char*> refused[] = {{"shared:0", "shard"},
                                                         {"whole:1", "gives out whole nodes"},

                                                         {"n1:0 -p big", "no such partition"}};
  for (const auto& [card, why] : refused) {
    const Result result = cluster.run(fmt::format("gpuidx drain {} --act", card));
    require_equal(result.status, 1);
    for (const char* part : {why, "To drain its whole node: gpuidx drain "})
      require_contains(result.err, part);
  }
  require_contains(cluster.run("gpuidx drain n1:2 --act").err, "there is no n1:2");
  require_contains(cluster.run("gpuidx drain all --act").err, "no node 'all'");
  require_contains(cluster.run("gpuidx drain -M other n1 --act").err, "of the cluster lab");
  require_contains(cluster.run("setpriv --reuid=nobody gpuidx drain n1:0 --act").err, "as root");
  require_equal(cluster.output_of("sinfo -h -t drain -o %N; squeue -h"), "");
  wait_until_held(cluster, "");

  // A user's job of that name is only a job.
  const std::string victim =
      cluster.start_job("-w n1 --gres=gpu:2 -J gpuidx-drain --comment n1:0", "nobody");
  require_equal(cluster.output_of("gpuidx who n1 -nP -o Status"), "held\nheld");
  require_contains(cluster.run("gpuidx drain n1:0 -p urgent --act").err, "could preempt a job");
  require_contains(cluster.output_of("gpuidx drain n1:0 --act"), "partition urgent can preempt it");
  require_lacks(cluster.output_of("gpuidx drain n2:0 --act"), "preempt");
  const std::string urgent = cluster.submit("-p urgent -w n2 --gres=gpu:2", "true", "nobody");
  cluster.output_of("sleep 3; gpuidx resume n1:0 --act");
  require_equal(cluster.output_of("squeue -h -t all -o %T -j " + urgent), "PENDING");
  cluster.release(victim);
  cluster.wait_for_state(victim, "COMPLETED");
}

}  // namespace gpuidx::test
