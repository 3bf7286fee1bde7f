// spank_gpuidx.so in real slurmstepds, against what each task itself sees.

#include "support/collector_cluster.h"

namespace gpuidx::test {
namespace {

// Notes its GPUs. Without cgroups, CUDA's numbers are Slurm's. The task of rank $1 then dies of the
// signal $2, and the others fail a moment later. Slurm 26.05 tells a batch script that it is step
// -5.
constexpr const char* kTask = R"(#!/bin/bash
[[ $SLURM_STEP_ID != -5 ]] || SLURM_STEP_ID=
for index in ${CUDA_VISIBLE_DEVICES//,/ }; do
  echo "$SLURM_JOB_ID.${SLURM_STEP_ID:-batch} ${SLURMD_NODENAME}_gpu$index ${SLURM_PROCID}" >>seen
done
[[ $1 != "$SLURM_PROCID" ]] || kill -$2 $$
sleep 1
[[ -z $1 ]]
)";

class StepCluster : public CollectorCluster {
 public:
  explicit StepCluster(const Strings& nodes) {
    for (const std::string& node : nodes) add_gpu_node(node, 4);
    act("steps");
    replace_file(path("work/task"), kTask, 0755);
    output_of("touch seen; chmod 666 seen");
    up();
    wait_for_directory_store();
  }

  void run_job(const std::string& options, const std::string& script) {
    job = submit(options, "ulimit -c 0; " + script, "nobody");
    wait_for_state(job, "COMPLETED");
  }

  // The steps' GPUs as the tasks saw them, as a JSON array.
  std::string seen(const std::string& awk_condition = "1") const {
    return output_of("awk '" + awk_condition +
                     " { print $1, $2 }' seen | jq -Rsc 'split(\"\\n\") - [\"\"] | unique'");
  }

  std::string job;
};

std::string each_of(const std::string& key) {
  return R"jq([.[] | "\(.jobid).\(.step_id) \(.)jq" + key + R"jq([]?)"] | sort)jq";
}

}  // namespace

Test(steps, have_the_gpus_that_their_tasks_saw) {
  StepCluster cluster({"s1", "s2"});
  for (const char* node : {"s1", "s2"}) cluster.start_collector(node);
  const std::string neighbour = cluster.start_job("-w s1 --gres=gpu:1");
  cluster.run_job("-N2 --ntasks-per-node=3 --gres=gpu:3",
                  "./task; "
                  "srun --exact -N1 -n1 -w s1 --gres=gpu:1 ./task & "
                  "srun --exact -N1 -n1 -w s1 --gres=gpu:2 ./task & wait; "
                  "srun --overlap -N2 -n2 --gres=gpu:3 ./task & "
                  "srun --overlap -N1 -n1 --gres=gpu:1 ./task & wait; "
                  "SLURM_JOB_GPUS=0 SLURM_STEP_GPUS=0 SLURM_JOB_USER=bin SLURMD_NODENAME=s1 "
                  "SLURM_TOPOLOGY_ADDR=s1 srun -N1 -n1 -w s2 --gres=gpu:2 ./task; "
                  "SLURM_STEP_GPUS=0 srun -N1 -n1 --gres=none true; "
                  "srun -N2 -n6 --gpus-per-task=1 ./task 4 SEGV; true");
  const std::string steps = "jobs --steps -j " + cluster.job;
  require_equal(cluster.output_of("cut -d' ' -f1 seen | sort -u | wc -l"), "7");
  cluster.expect(steps, each_of("gpu_ids"), cluster.seen());
  cluster.expect(steps, "map(.username) | unique", R"(["nobody"])");
  cluster.expect("jobs -j " + cluster.job + ".5", "map(.gpu_ids)", "[[]]");

  // Rank 4 died first, and took the others along.
  const std::string last = "jobs -j " + cluster.job + ".6";
  cluster.expect(last, "sort_by(.failed_at) | map([.node, .exit_code])",
                 R"([["s2","0:11"],["s1","1:0"]])");
  cluster.expect(last + " -N s2", each_of("failed_gpu_ids"),
                 cluster.seen("$1 ~ /[.]6$/ && $3 == 4"));
  cluster.expect("jobs -j " + cluster.job, "map([.state, .batch])", R"([["COMPLETED",true]])");

  // No Prolog line has told the collector of this job.
  cluster.expect_cards(neighbour, "0 GPU-s1-0 0");
  cluster.release(neighbour);
  cluster.wait_until_no_jobs();
  wait_until("no hold is left", [&] {
    return cluster.output_of("ls ../jobs/s1 ../jobs/s2 | grep -c '^[0-9]' || true") == "0";
  });
}

Test(steps, a_batch_script_cannot_be_given_other_gpus_and_srun_is_no_batch_job) {
  StepCluster cluster({"s1"});
  cluster.start_collector("s1");
  cluster.start_job("--gres=gpu:2");
  cluster.append("env", "export SLURM_STEP_GPUS=0 SLURM_JOB_GPUS=3");
  cluster.run_job("--gres=gpu:1", "./task");
  cluster.expect("jobs --steps -j " + cluster.job, each_of("gpu_ids"), cluster.seen());
  require_contains(cluster.seen(), ".batch s1_gpu2");

  const std::string without =
      cluster.output_of("SLURM_STEP_GPUS=3 SLURM_JOB_GPUS=3 srun sh -c 'echo $SLURM_JOB_ID'");
  const std::string with =
      cluster.output_of("srun --gres=gpu:1 sh -c 'echo $SLURM_JOB_ID; exit 7' || true");
  cluster.expect(fmt::format("jobs --steps -j {},{}", without, with),
                 "map([.step_id, .gpu_ids, .exit_code])", R"([["0",["s1_gpu2"],"7:0"]])");
  cluster.expect("jobs -j " + with, "map(.batch)", "[false]");
}

Test(steps, wait_for_a_stopped_collector_and_never_cost_a_job) {
  StepCluster cluster({"s1"});
  cluster.run_job("--gres=gpu:1", "srun ./task");
  cluster.start_collector("s1");
  cluster.expect("jobs -j " + cluster.job + ".0", each_of("gpu_ids"), cluster.seen());
  cluster.act("stop collector-s1");

  // Half full, it takes only failures, and then nothing.
  const std::string log = cluster.path("jobs/s1/.steps");
  const auto growth_from = [&](const char* size) {
    const auto size_now = [&] { return std::stol(output_of("stat -c %s " + log)); };
    output_of(fmt::format("truncate -s {} {}", size, log));
    const auto before = size_now();
    cluster.run_job("--gres=gpu:1", "srun true; srun false; true");
    return output_of(fmt::format("tail -c +{} {} | grep -c . || true", before + 1, log));
  };
  require_equal(growth_from("8M"), "1");
  require_equal(growth_from("16M"), "0");

  for (const char* damage :
       {"rm -r ../jobs/s1/.steps; mkdir ../jobs/s1/.steps",
        "rm -r ../jobs/s1/.steps; mkfifo ../jobs/s1/.steps", "rm -r ../jobs; touch ../jobs"}) {
    cluster.output_of(damage);
    cluster.run_job("--gres=gpu:1", "srun true");
  }
  cluster.wait_until_no_jobs();
  require_equal(cluster.output_of("sinfo -h -o %T"), "idle");
}

Test(steps, a_hundred_thousand_make_few_records_and_all_are_counted) {
  StepCluster cluster({"s1"});
  cluster.run_job("--gres=gpu:2", "srun true");
  // The real line, with other numbers. Every hundredth step fails.
  cluster.output_of(R"(awk -F'\t' -v OFS='\t' '$4 == "0" { for (n = 1; n < 100000; n++) {
    $4 = n; $9 = n % 100 ? 0 : 256; $10 = $7 "000"; print } }' ../jobs/s1/.steps >more; cat more >>../jobs/s1/.steps)");
  cluster.start_collector("s1");
  cluster.expect("jobs --steps -j " + cluster.job,
                 R"([length, (group_by(.exit_code)[] | map(.step_count // 1) | add)])",
                 "[403,99002,999]");
}

}  // namespace gpuidx::test
