// How a job's life is cut into runs.

#include "support/check.h"
#include "support/delivered.h"

namespace gpuidx::test {
namespace {

// "STATE id id" for each run of the job, in order.
Strings runs_of(const Cluster& cluster, const std::string& job) {
  return lines_of(query_history(
      cluster, fmt::format(R"(map(select(.jobid == {})) | sort_by(."@end", -.total_nodes) | .[] |)"
                           R"( [.state] + (.gpu_ids | sort) | join(" "))",
                           job)));
}

void require_distinct_ids(const Cluster& cluster) {
  require_equal(query_history(cluster, "length == (map(.run_id) | unique | length)"), "true");
}

}  // namespace

Test(plugin_runs, requeue_preemption_and_node_failure_each_end_a_run) {
  const Cluster cluster;
  for (const char* node : {"n1", "n2", "n3"}) cluster.add_gpu_node(node, 2, "a100");
  cluster.set("PreemptType", "preempt/partition_prio");
  cluster.set("PreemptMode", "REQUEUE");
  cluster.set("JobCompParams", "admin_comment");
  cluster.append("slurm.conf", "PartitionName=urgent Nodes=ALL PriorityTier=9");
  cluster.up();

  const std::string blocker = cluster.start_job("-w n1 --gres=gpu:1");
  const std::string requeued = cluster.start_job("-w n1 --gres=gpu:1");
  const std::string preempted = cluster.start_job("-w n2 --gres=gpu:2");
  const std::string failed = cluster.start_job("-w n3 --gres=gpu:1 --no-requeue");
  const std::string first_gpu = prolog_gpu_ids(cluster, requeued);
  const std::string failed_gpu = prolog_gpu_ids(cluster, failed);
  cluster.output_of("scontrol update AdminComment='ticket 7' JobId=" + requeued);
  // Words of the site's own that look like ours.
  cluster.output_of("scontrol update AdminComment=gpus=a100:2 JobId=" + preempted);
  cluster.output_of("scontrol update AdminComment=gpus=n3:8 JobId=" + failed);
  next_second();

  cluster.release(blocker);
  cluster.wait_for_state(blocker, "COMPLETED");
  cluster.output_of("scontrol requeue " + requeued);
  const std::string urgent = cluster.submit("-p urgent -w n2 --gres=gpu:2");
  cluster.output_of("scontrol update NodeName=n3 State=DOWN Reason=test");
  cluster.restart_requeued(requeued);
  const std::string second_gpu = prolog_gpu_ids(cluster, requeued);
  require(first_gpu != second_gpu, "the requeued job was meant to move");
  cluster.release(requeued);
  cluster.wait_for_state(urgent, "COMPLETED");
  cluster.wait_for_state(preempted, "PENDING");
  next_second();
  cluster.output_of("scancel " + preempted);
  // This calls the hook again for an allocation that has ended.
  cluster.output_of("scontrol requeuehold " + blocker);
  cluster.wait_for_state(requeued, "COMPLETED");
  cluster.wait_until_delivered();

  require_equal(runs_of(cluster, requeued), {"REQUEUED " + first_gpu, "COMPLETED " + second_gpu});
  require_equal(runs_of(cluster, preempted), {"PREEMPTED n2_gpu0 n2_gpu1", "CANCELLED"});
  require_equal(runs_of(cluster, failed), {"NODE_FAIL " + failed_gpu});
  require_equal(runs_of(cluster, blocker), {"COMPLETED " + prolog_gpu_ids(cluster, blocker)});
  require_equal(query_history(cluster, "map(select(.jobid == " + requeued + ") | .restart_cnt)"),
                "[0,1]");
  require_distinct_ids(cluster);
  const auto comment_of = [&](const std::string& job) {
    return cluster.output_of("scontrol show job " + job + " | grep -o 'AdminComment=.*[^ ]'");
  };
  require_equal(comment_of(requeued),
                "AdminComment=ticket 7 gpus=n1:" + cluster.prolog_gpus(requeued).at("n1"));
  require_equal(comment_of(preempted), "AdminComment=gpus=a100:2");
  require_equal(comment_of(failed),
                "AdminComment=gpus=n3:8 gpus=n3:" + cluster.prolog_gpus(failed).at("n3"));
}

Test(plugin_runs, shrinks_tile_the_job_across_a_restart) {
  const Cluster cluster;
  // Not in the order of their names, and each with indices of its own.
  const Strings nodes = {"n4", "n1", "n5", "n3", "n2"};
  for (size_t i = 0; i < nodes.size(); ++i)
    cluster.add_gpu_node(nodes[i], 5, i == 1 ? "t4" : "a100");
  cluster.up();
  for (size_t i = 1; i < nodes.size(); ++i)
    cluster.start_job(fmt::format("-w {} --gres=gpu:{}", nodes[i], i));
  const std::string job = cluster.start_job("-N5 --gres=gpu:1 --no-kill");
  std::map<std::string, std::string> held = cluster.prolog_gpus(job);
  const std::string batch_host = cluster.output_of("squeue -h -o %B -j " + job);

  Strings expected;
  const auto note_run = [&](std::string run) {
    for (const auto& [node, index] : held) run += fmt::format(" {}_gpu{}", node, index);
    expected.push_back(run);
  };
  const auto give_up_a_node = [&] {
    note_run("RESIZING");
    const auto gone = held.begin()->first == batch_host ? std::next(held.begin()) : held.begin();
    std::string node = gone->first;
    held.erase(gone);
    return node;
  };
  const auto fail_nodes = [&](const std::string& names) {
    cluster.output_of("scontrol update State=DOWN Reason=test NodeName=" + names);
  };
  next_second();
  give_up_a_node();
  Strings left;
  for (const auto& entry : held) left.push_back(entry.first);
  cluster.output_of(fmt::format("scontrol update JobId={} NodeList={}", job, join(left, ",")));
  next_second();
  cluster.act("stop slurmctld");
  cluster.act("start slurmctld");
  fail_nodes(give_up_a_node());
  next_second();
  // Two at once, which gives a run of no length.
  const std::string one = give_up_a_node();
  fail_nodes(one + "," + give_up_a_node());
  next_second();
  note_run("CANCELLED");
  cluster.output_of("scancel " + job);
  cluster.wait_until_delivered();

  // The order in which Slurm takes the two failed nodes is its own.
  Strings runs = runs_of(cluster, job);
  require_equal(runs.size(), 5);
  require_equal(split(runs[3], ' ').size(), 3);
  runs[3] = expected[3];
  require_equal(runs, expected);
  const std::string ordered =
      fmt::format(R"(map(select(.jobid == {})) | sort_by(."@end", -.total_nodes))", job);
  require_equal(query_history(cluster, ordered + R"( | map(."@start")[1:] == map(."@end")[:-1])"),
                "true");
  require_equal(query_history(cluster, ordered + " | map(.elapsed) | add"),
                cluster.output_of("SLURM_TIME_FORMAT=%s squeue -h -t all -o '%e - %S' -j " + job +
                                  " | xargs expr"));
  require_distinct_ids(cluster);
  require_equal(cluster.output_of("ls ../state/gpuidx/resized"), "");
}

Test(plugin_runs, a_job_that_ends_while_suspended_held_its_gpus_until_then) {
  const Cluster cluster;
  cluster.add_gpu_node("n1", 2, "a100");
  cluster.append("slurm.conf", "PartitionName=other Nodes=ALL");
  cluster.up();
  const std::string cancelled = cluster.start_job("--gres=gpu:1 -p main,other");
  const std::string requeued = cluster.start_job("--gres=gpu:1");
  const std::string partition = cluster.output_of("squeue -h -o %P -j " + cancelled);
  const Time before = next_second();
  cluster.output_of("scontrol suspend " + cancelled + "," + requeued);
  const Time suspended = now();
  wait_until("they have been suspended for a while", [&] { return now() >= suspended + 3; });
  const Time ending = now();
  cluster.output_of("scancel " + cancelled);
  cluster.output_of("scontrol requeuehold " + requeued);
  const Time ended = now();
  cluster.wait_until_delivered();

  require_equal(query_history(cluster, fmt::format(R"(def t: . + "Z" | fromdate; map(
      (."@end" | t) as $until | (."@suspended" | t) as $since |
      $until >= {} and $until <= {} and $since >= {} and $since <= {} and
      .gpu_seconds == $until - (."@start" | t) and .suspended_seconds == $until - $since))",
                                                   ending, ended, before, suspended)),
                "[true,true]");
  // Of the partitions that it asked for, the one that it got.
  require_equal(query_history(cluster, ".[] | select(.jobid == " + cancelled + ") | .partition"),
                partition);
}

Test(plugin_runs, a_reordered_node_table_does_not_move_gpus) {
  const Cluster cluster;
  for (const char* node : {"n1", "n2"}) cluster.add_gpu_node(node, 2, "a100");
  cluster.up();
  cluster.start_job("-w n2 --gres=gpu:1");
  const std::string job = cluster.start_job("-N2 --gres=gpu:1");
  cluster.act("stop slurmctld");
  cluster.output_of("sed -i '/^NodeName=n1 /{h;d};/^NodeName=n2 /G' $SLURM_CONF");
  cluster.act("start slurmctld");
  cluster.output_of("scancel " + job);
  cluster.wait_until_delivered();
  require_equal(runs_of(cluster, job), {"CANCELLED " + prolog_gpu_ids(cluster, job)});
}

Test(plugin_runs, a_federated_job_that_runs_elsewhere_is_revoked_here) {
  const Cluster origin;
  const Cluster sibling;
  for (const Cluster* cluster : {&origin, &sibling}) cluster->add_gpu_node("n1", 2, "a100");
  origin.act("accounting");
  origin.output_of("sacctmgr -i add cluster far");
  sibling.set("ClusterName", "far");
  sibling.set("AuthInfo", "socket=" + origin.path("munge/socket"));
  sibling.append("slurm.conf", origin.output_of("grep ^AccountingStorage $SLURM_CONF"));
  origin.act("start slurmctld");
  origin.output_of("scontrol update NodeName=n1 State=DRAIN Reason=test");
  sibling.up();
  origin.output_of("sacctmgr -i add federation both clusters=lab,far");
  for (const Cluster* cluster : {&origin, &sibling}) {
    wait_until("each knows the other", [&] {
      return cluster->run("scontrol show federation | grep '^Sibling.*:127.0.0.1:'").status == 0;
    });
  }

  const std::string job = origin.submit("-G2");
  for (const Cluster* cluster : {&origin, &sibling}) {
    wait_until("each has a record",
               [&] { return cluster->run("grep -rq run_id ../state/gpuidx/history").status == 0; });
    cluster->wait_until_delivered();
  }
  require_equal(runs_of(sibling, job), {"COMPLETED " + prolog_gpu_ids(sibling, job)});
  // Slurm reports the copy when the job starts elsewhere, and again when it ends there.
  require_equal(query_history(origin, "unique_by(.run_id, .state) | map([.state, .gpu_count])"),
                R"([["REVOKED",0]])");
}

}  // namespace gpuidx::test
