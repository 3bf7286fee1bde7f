// The plugin, slurmctld and a real slurmdbd must all name a run alike.
#include "cluster/accounting.h"

#include "record/run_filter.h"
#include "support/check.h"
#include "support/cluster.h"
#include "support/delivered.h"

namespace gpuidx::test {
namespace {

constexpr const char* kSacctDump = "sacct -aDP -S now-1hour -o ALL";

NameSet run_ids_in(const Cluster& cluster, const std::string& arguments) {
  const Strings ids =
      lines_of(cluster.output_of("gpuidx jobs -nP -S now-1hour -o RunID " + arguments));
  return {ids.begin(), ids.end()};
}

// Returns the ids that running jobs had, other than those that a resize then ended.
NameSet run_jobs_of_every_kind(const Cluster& cluster) {
  const std::string requeued = cluster.start_job("-w n1 -G1");
  const std::string resized = cluster.start_job("-N3 --gpus-per-node=1");
  NameSet live_ids = run_ids_in(cluster, "-j " + requeued);
  cluster.submit("-G1 --array=1-2 -J 'a|b'", "exit 3");
  cluster.output_of("printf '#!/bin/sh\\n' | sbatch -o /dev/null -G1 : -G2");
  cluster.output_of("scancel " + cluster.submit("-G1 -w n1 --exclusive"));
  cluster.output_of(fmt::format(
      "sleep 1; scontrol requeue {0}; scontrol update job={1} NodeList=n[1-2]; sleep 1; "
      "scontrol update job={1} NodeList=n1",
      requeued, resized));
  cluster.restart_requeued(requeued);
  live_ids.merge(run_ids_in(cluster, fmt::format("-s R -j {},{}", requeued, resized)));
  cluster.release(requeued);
  cluster.release(resized);
  return live_ids;
}

// slurmctld may report a job's start seconds after its end. Until then `sacct -j` shows the job,
// but a query by time leaves it out, so the rows must be counted.
void wait_until_accounted(const Cluster& cluster, size_t runs) {
  wait_until("accounting has the start and end of every run", [&] {
    const Strings rows = lines_of(cluster.output_of("sacct -aDXnP -S now-1hour -o Eligible,End"));
    return rows.size() == runs && count_lines_with(rows, "Unknown") == 0;
  });
}

void check_import_in_both_orders(const Cluster& cluster, const NameSet& recorded) {
  cluster.output_of(std::string(kSacctDump) + " >sacct.txt; gpuidx export >own.ndjson");
  const std::string whole = "gpuidx jobs --json -S now-1hour";
  cluster.output_of(whole + " | jq . >expected.json");
  for (const std::string& store : {cluster.path("copy"), new_index_url()}) {
    cluster.output_of("gpuidx import sacct.txt --store " + store);
    require_equal(run_ids_in(cluster, "--store " + store), recorded);
    require_equal(cluster.output_of(whole + " --store " + store + " | jq 'map(.gpu_count) | add'"),
                  cluster.output_of(whole + " | jq 'map(.gpu_count) | add'"));
    cluster.output_of("gpuidx import own.ndjson sacct.txt --store " + store);
    require_equal(cluster.run(whole + " --store " + store + " | jq . | diff expected.json -").out,
                  "");
  }
  require_equal(
      cluster.output_of("gpuidx import --json sacct.txt | jq -c '.[0] | [.runs, .already_stored]'"),
      fmt::format("[0,{}]", recorded.size()));
}

void check_verify(const Cluster& cluster, size_t runs) {
  require_equal(cluster.output_of("gpuidx verify -S now-1hour"),
                fmt::format("sacct has {0} runs: {0} agree, 0 missing, 0 differ", runs));
  cluster.output_of(
      "jq -c 'select(.jobid and .state != \"REQUEUED\") | if .array_task_id == 1 then .state = "
      "\"TIMEOUT\" "
      "else . end' own.ndjson | gpuidx import --store ./damaged -");
  const Result found =
      cluster.run("gpuidx verify -S now-1hour --store ./damaged -nP -o JobID,Problem,Detail");
  require_equal(found.out, "1|missing|\n3_1|differs|state: sacct FAILED, store TIMEOUT\n");
  require_equal(found.status, 2);
  cluster.act("stop slurmdbd");
  const Result blind = cluster.run("gpuidx verify");
  require_equal(blind.status, 1);
  require_contains(blind.err, "slurmdbd");
}

void check_resources(const Cluster& cluster) {
  const std::string job =
      cluster.submit("-c2",
                     "until [ $(cut -d' ' -f14 /proc/$$/stat) -gt 105 ]; do for i in $(seq 50000); "
                     "do :; done; done; "
                     "touch worked; until [ -e release-$SLURM_JOB_ID ]; do sleep 0.2; done");
  for (const std::string& line : lines_of(cluster.output_of("printenv PATH SLURM_CONF"))) {
    setenv(ends_with(line, "slurm.conf") ? "SLURM_CONF" : "PATH", line.c_str(), 1);
  }
  const SlurmConf conf = read_slurm_conf(cluster.path("slurm.conf"));
  wait_until("the job has used a second of CPU",
             [&] { return cluster.run("test -e worked").status == 0; });
  Run run;
  run.jobid = std::stoul(job);
  run.state = State::kRunning;
  run.run_id = *run_ids_in(cluster, "-j " + job).begin();
  const RunResources running = run_resources(conf, {run}).at(0);
  require(running.cpu_seconds >= 1 && running.peak_memory_bytes > 0,
          show(running.cpu_seconds) + " s, " + show(running.peak_memory_bytes) + " bytes");
  cluster.release(job);
  wait_until("accounting has the step", [&] {
    return cluster.output_of("sacct -nP -o State -j " + job + ".batch") == "COMPLETED";
  });
  run.state = State::kCompleted;
  const RunResources ended = run_resources(conf, {run}).at(0);
  require_equal(ended.cpus, 2);
  require_equal(ended.memory_bytes, 100 << 20);
  const std::string ask = "sacct -nP --noconvert -j " + job + ".batch -o ";
  require_equal(show(ended.peak_memory_bytes), cluster.output_of(ask + "MaxRSS"));
  require_near(ended.cpu_seconds.value_or(0),
               std::stod(cluster.output_of(ask + "TotalCPU").substr(3)), 0.002);
}

}  // namespace

Test(slurmdbd, import_and_verify_agree_with_the_plugin) {
  const Cluster cluster;
  for (const char* node : {"n1", "n2", "n3"}) cluster.add_gpu_node(node, 4, "a100");
  cluster.set("AccountingStorageTRES", "gres/gpu,gres/gpu:a100");
  cluster.set("JobAcctGatherType", "jobacct_gather/linux");
  cluster.set("SelectTypeParameters", "CR_Core_Memory");
  cluster.set("DefMemPerCPU", "50");
  cluster.act("accounting");
  cluster.up();
  const NameSet live_ids = run_jobs_of_every_kind(cluster);
  check_resources(cluster);
  cluster.wait_until_no_jobs();
  cluster.wait_until_delivered();
  // Two runs of the requeued job, three of the resized, two tasks, two components, and two more.
  constexpr size_t kRuns = 11;
  wait_until_accounted(cluster, kRuns);

  const NameSet recorded = run_ids_in(cluster, "");
  require_equal(recorded.size(), kRuns);
  require_equal(live_ids.size(), 3);
  require(std::includes(recorded.begin(), recorded.end(), live_ids.begin(), live_ids.end()),
          show(live_ids) + " are not all among " + show(recorded));
  check_import_in_both_orders(cluster, recorded);
  check_verify(cluster, recorded.size());
}

}  // namespace gpuidx::test
