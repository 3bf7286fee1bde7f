// What a real slurmctld knows that the store and the files do not.
#include "support/check.h"
#include "support/cluster.h"
#include "support/proxy.h"

namespace gpuidx::test {

Test(live, a_gpu_is_not_free_while_its_record_cannot_reach_the_store) {
  const std::string index = new_index_url();
  Proxy proxy;
  const Cluster cluster;
  cluster.add_gpu_node("n1", 1);
  cluster.add_gpu_node("n2", 1);
  cluster.set("JobCompLoc", proxy.url_for(index));
  cluster.up();
  cluster.submit("-G1");
  cluster.wait_until_no_jobs();
  cluster.wait_until_delivered();
  const std::string job = cluster.start_job("-w n1 -G1");
  const std::string in_store = " --store " + index;
  const std::string who =
      fmt::format("gpuidx who -nP -o GPU,Status --at uts{}{}", next_second(), in_store);
  next_second();
  wait_until("the sender has reported", [&] {
    return cluster.run("gpuidx status --json --store " + index).out.find("delivered_through") !=
           std::string::npos;
  });
  require_equal(cluster.output_of(who), "n1:0|held\nn2:0|free");

  proxy.down();
  cluster.release(job);
  cluster.wait_for_state(job, "COMPLETED");
  const Result behind = cluster.run(who);
  require_equal(behind.out, "n1:0|unknown\nn2:0|free\n");
  require_contains(behind.err, "some GPUs of n1 show as unknown");
  wait_until("jobs misses it too", [&] {
    return cluster.run("gpuidx jobs -j " + job + in_store)
               .err.find("1 run(s) that slurmctld saw end are missing") != std::string::npos;
  });

  proxy.up();
  cluster.wait_until_delivered();
  refresh_opensearch();
  const Result delivered = cluster.run(who);
  require_equal(delivered.out, "n1:0|held\nn2:0|free\n");
  require_lacks(delivered.err, "unknown");
}

Test(live, a_configless_site_gets_the_same_answers_and_a_mixed_node_all_its_types) {
  const Cluster cluster;
  cluster.add_node(
      "mig1", "gpu:a100:1,gpu:1g.5gb:4",
      {"Name=gpu Type=a100 File=%d/nvidia0", "Name=gpu Type=1g.5gb File=%d/nvidia[1-4]"});
  cluster.set("SlurmctldParameters", "enable_configless");
  cluster.up();
  require_contains(cluster.output_of("gpuidx who"), " a100,1g.5gb ");
  const std::string finished = cluster.submit("-G1");
  cluster.wait_until_no_jobs();
  cluster.wait_until_delivered();
  const std::string job = cluster.start_job("--gres=gpu:1g.5gb:1");
  require_contains(cluster.output_of("gpuidx who"), " a100,1g.5gb ");

  const std::string port = cluster.output_of("sed -n 's/^SlurmctldPort=//p' $SLURM_CONF");
  // Without a slurm.conf, libslurm knows only munge's default socket.
  const auto configless = [&](const std::string& arguments) {
    return cluster.output_of(
        "unshare -m sh -c " +
        shell_quote(fmt::format(
            "mount -t tmpfs none /run && mkdir /run/munge && ln -s {} /run/munge/munge.socket.2 && "
            "env -u SLURM_CONF SLURM_CONF_SERVER=127.0.0.1:{} gpuidx {}",
            cluster.path("munge/socket"), port, arguments)));
  };
  require_equal(configless("who -nP -o IDX,Type,JobID mig1:1"), "1|1g.5gb|" + job);
  require_equal(configless("jobs -S now-1hour -nP -o JobID,State"),
                finished + "|COMPLETED\n" + job + "|RUNNING");
}

}  // namespace gpuidx::test
