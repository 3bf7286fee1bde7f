// Slurm gives a job GPUs that are no_consume, and counts none of them.
#include "support/check.h"
#include "support/cluster.h"

namespace gpuidx::test {

Test(no_consume, a_job_holds_its_gpu_while_it_runs_and_verify_agrees_afterwards) {
  const Cluster cluster;
  cluster.add_node("elm1", "gpu:no_consume:2", {"Name=gpu File=%d/nvidia[0-1]"});
  cluster.set("AccountingStorageTRES", "gres/gpu");
  cluster.act("accounting");
  cluster.up();
  const std::string job = cluster.start_job("--gres=gpu:1");
  require_equal(cluster.prolog_gpus(job).at("elm1"), "0");
  require_equal(cluster.output_of("gpuidx who -nP -o GPU,Status,JobID"),
                "elm1:0|held|" + job + "\nelm1:1|free|");
  require_equal(cluster.output_of("gpuidx jobs -nP -o IDX,GPUs -j " + job), "0|1");
  for (const std::string& which : {job + " --steps", job + ".batch"}) {
    const Result steps = cluster.run("gpuidx jobs -j " + which);
    require_contains(steps.err, "has ended");
    require_lacks(steps.err, "spank_gpuidx");
  }

  cluster.release(job);
  cluster.wait_until_no_jobs();
  cluster.wait_until_delivered();
  Result verified;
  wait_until("accounting has the run", [&] {
    verified = cluster.run("gpuidx verify -S now-1hour");
    return verified.out.find("sacct has 1 run") != std::string::npos;
  });
  require_contains(verified.out, "1 agree");
  require_equal(verified.status, 0);

  // Accounting keeps the name of a person whom the store has forgotten.
  cluster.output_of("gpuidx forget --act -u $(id -un)");
  for (const std::string whose : {"", " --me"}) {
    require_contains(cluster.output_of("gpuidx verify -S now-1hour" + whose), "1 agree");
  }
}

}  // namespace gpuidx::test
