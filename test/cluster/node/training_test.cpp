// Jobs as AI labs run them, on a live cluster: under a launcher, requeued by themselves, and hung.
// Set GPUIDX_TORCHRUN to try the real torchrun in place of test/data/launcher.

#include "base/index_list.h"
#include "base/settings.h"
#include "support/collector_cluster.h"

namespace gpuidx::test {
namespace {

// Takes the card of its rank, and a little of card 0. Then the one of rank $1 sends the signal $2
// to itself, or to the launcher if $3 is set.
constexpr const char* kWorker = R"sh(#!/bin/bash
cards=../gpus/$SLURMD_NODENAME
echo "$$ 9000" >>"$cards/pid$LOCAL_RANK"
((LOCAL_RANK == 0)) || echo "$$ 400" >>"$cards/pid0"
sleep 1
echo "90 $((9000 + $$ % 1000)) 300" >"$cards/load$LOCAL_RANK"
[[ $1 == "$LOCAL_RANK" ]] || exec sleep 600
sleep 3
kill "-$2" "$([[ -n $3 ]] && echo $PPID || echo $$)"
exec sleep 600
)sh";

class TrainingCluster : public CollectorCluster {
 public:
  explicit TrainingCluster(const Strings& nodes) {
    for (const std::string& node : nodes) add_gpu_node(node, 4);
    act("steps");
    replace_file(path("work/worker"), kWorker, 0755);
    up();
    wait_for_directory_store();
    for (const std::string& node : nodes) start_collector(node);
    for (const std::string& node : nodes) wait_for_log(node, node + ":3 is");
  }

  static std::string launch(const std::string& arguments) {
    const std::string real = from_environment("GPUIDX_TORCHRUN");
    return fmt::format("{} --standalone --no-python --nproc-per-node=4 ./worker {}",
                       real.empty() ? source_path("test/data/launcher") : real, arguments);
  }

  void set_cards(const std::string& node, const Indices& minors, const std::string& load,
                 const std::string& pace) const {
    for (const uint32_t minor : minors) {
      put(node, fmt::format("pace{}", minor), pace);
      put(node, fmt::format("load{}", minor), load);
    }
  }
};

}  // namespace

Test(training, the_first_worker_to_die_is_named_and_a_stop_counts_against_no_card) {
  const TrainingCluster cluster({"n1", "n2", "n3", "n4"});
  const auto submit = [&](const char* node, const std::string& script) {
    return cluster.submit(fmt::format("-w {} --gres=gpu:4 --requeue", node),
                          "ulimit -c 0; " + script);
  };
  const std::string crashed =
      submit("n1", "srun " + cluster.launch("2 SEGV") + " || scontrol requeue $SLURM_JOB_ID");
  const std::string killed = submit("n2", "srun " + cluster.launch("1 KILL"));
  const std::string stopped = submit("n3", "srun " + cluster.launch("1 TERM launcher"));
  const std::string in_script = submit("n4", cluster.launch("3 ABRT"));

  const std::string deaths =
      "map(select(.worker_exit_code) | [.exit_code, .worker_exit_code, .failed_gpu_ids[]])[0]";
  cluster.expect("jobs --steps " + crashed, deaths, R"(["1:0","0:11","n1_gpu2"])");
  cluster.expect("jobs --steps " + killed, deaths, R"(["1:0","0:9","n2_gpu1"])");
  cluster.expect("jobs --steps " + stopped, deaths + "[:2]", R"(["1:0","0:15"])");
  cluster.expect("jobs --steps " + in_script, deaths, R"(["1:0","0:6","n4_gpu3"])");
  cluster.expect(
      crashed,
      R"(.[0] | [.state, (.findings[] | select(.finding == "first_to_fail") | .gpu_ids[])])",
      R"(["REQUEUED","n1_gpu2"])");
  for (const auto& [gpu, failed] : {std::pair("n1:2", 1),
                                    {"n1:1", 0},
                                    {"n2:1", 0},
                                    {"n3:0", 0},
                                    {"n3:1", 0},
                                    {"n4:3", 1},
                                    {"n4:0", 0}})
    cluster.expect(gpu, ".[0] | [.runs, .failed_runs]", fmt::format("[1,{}]", failed));
}

Test(training, a_hung_job_is_warned_and_cancelled_only_by_its_own_option_and_while_it_hangs) {
  const TrainingCluster cluster({"n1", "n2"});
  replace_file(
      cluster.path("sink"),
      fmt::format("#!/bin/sh\necho $2 $(grep -c 'be cancelled') >>{}\n", cluster.path("mailbox")),
      0755);
  for (const char* node : {"n1", "n2"})
    cluster.set_cards(node, {0, 1, 2, 3}, "97 9000 650", "55 1980");
  const std::string hung = cluster.start_job("-w n1 --gres=gpu:4");
  const std::string evaluating = cluster.start_job("-w n2 --gres=gpu:4");
  cluster.expect("usage -j " + hung + "," + evaluating,
                 "map(.sampled_seconds >= 4) | [length, all]", "[8,true]");
  cluster.set_cards("n1", {0, 1, 2}, "100 9000 125", "0 1980");
  cluster.set_cards("n1", {3}, "0 9000 70", "0 345");
  cluster.set_cards("n2", {1, 2, 3}, "100 9000 125", "0 1980");

  const std::string soon = " --hung-after 3s";
  cluster.expect(hung + soon, R"(.[0].findings | map(select(.finding == "hang") | .gpu_ids[]))",
                 R"(["n1_gpu3"])");
  cluster.expect("idle --running" + soon, "map([.jobid, .hung_seconds > 0])",
                 fmt::format("[[{},true]]", hung));
  cluster.expect(hung, R"(.[0].findings | map(select(.finding == "hang")))", "[]");

  require_contains(cluster.output_of("gpuidx metrics --no-suspects" + soon),
                   R"(gpuidx_hung_gpus{cluster="lab",gpu_type=""} 3)");

  const std::string watchdog =
      "gpuidx watchdog --warn-after 2s --cancel-after 3s --mail-command ../sink --act" + soon;
  const auto running = [&] {
    return cluster.output_of("squeue -h -t running -o %A | sort | xargs");
  };
  cluster.output_of(watchdog + "; sleep 2; " + watchdog);
  require_equal(cluster.output_of("cat ../mailbox"), "Job " + hung + " seems to hang 0");
  const std::string cancelling = watchdog + " --cancel-hung-after 4s";
  cluster.output_of(cancelling);
  require_contains(cluster.output_of("tail -1 ../mailbox"), "seems to hang 1");

  // It gets going again while the collector stands still.
  const std::string collector = "$(cat ../pid/collector-n1)";
  cluster.output_of("sleep 4; kill -STOP " + collector);
  cluster.set_cards("n1", {0, 1, 2, 3}, "97 9000 650", "55 1980");
  cluster.output_of(fmt::format("{} & sleep 3; kill -CONT {}; wait $!", cancelling, collector));
  require_equal(running(), hung + " " + evaluating);

  cluster.set_cards("n1", {0, 1, 2, 3}, "100 9000 125", "0 1980");
  wait_until("the hung job is cancelled", [&] {
    cluster.output_of("sleep 1; " + cancelling);
    return running() == evaluating;
  });
  require_equal(cluster.output_of("wc -l <../mailbox"), "3");
  cluster.expect(
      hung + soon,
      ".[0].findings | map(.text | select(test(\"watchdog cancelled.*4 GPUs hung\"))) | length",
      "1");
}

}  // namespace gpuidx::test
