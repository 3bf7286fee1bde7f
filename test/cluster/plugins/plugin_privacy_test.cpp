// Who may read the store that the plugin keeps.

#include "support/check.h"
#include "support/delivered.h"

namespace gpuidx::test {

Test(plugin_privacy, the_store_follows_slurmdbd_and_is_closed_while_that_is_silent) {
  const Cluster cluster;
  cluster.act("accounting");
  cluster.add_gpu_node("n1", 1);
  const std::string store = cluster.path("state/gpuidx/history");
  const auto wait_for_mode = [&](const std::string& mode) {
    wait_until("the store is " + mode,
               [&] { return run("stat -c %a " + store).out == mode + "\n"; });
  };
  const auto signal_slurmdbd = [&](const std::string& signal) {
    output_of(fmt::format("kill -{} $(cat {})", signal, cluster.path("pid/slurmdbd")));
  };
  cluster.act("start slurmctld");
  wait_for_mode("755");

  // As after an upgrade: the store is open, and nothing is known yet.
  cluster.act("stop slurmctld");
  cluster.act("stop slurmdbd");
  cluster.act("start slurmctld");
  wait_for_mode("750");
  const std::string job = cluster.submit("-H");
  cluster.output_of("scancel " + job);
  wait_until("it is stored all the same",
             [&] { return run("grep -rq run_id " + store).status == 0; });
  wait_until("status tells why", [&] {
    return cluster.run("gpuidx status").out.find("closed until slurmdbd") != std::string::npos;
  });
  cluster.act("start slurmdbd");
  wait_for_mode("755");

  output_of("echo PrivateData=all >>" + cluster.path("slurmdbd.conf"));
  signal_slurmdbd("HUP");
  wait_for_mode("750");

  // A new store is never open, not even at first.
  cluster.act("stop slurmctld");
  output_of("rm -r " + store);
  cluster.act("start slurmctld");
  wait_until("slurmdbd has answered", [&] {
    return run(fmt::format("test -d {0}/mark -a ! -e {0}/.closed-for-now", store)).status == 0;
  });
  require_equal(output_of("stat -c %a " + store), "700");
}

}  // namespace gpuidx::test
