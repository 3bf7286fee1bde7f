#include "base/private_data.h"

#include "support/check.h"

namespace gpuidx::test {

Test(private_data, reads_the_value_as_slurm_does) {
  for (const char* value : {"jobs", "Job", "accounts,USAGE", "all", "ALL"})
    require(closes_store(value), value);
  for (const char* value :
       {"", "none", "accounts,cloud,events,nodes,partitions,reservations,users"})
    require(!closes_store(value), value);
  require(hides("all", "node") && hides("jobs,Nodes", "node"), "nodes are shown");
  require(!hides("jobs,usage", "node"), "nodes are hidden");
}

Test(private_data, takes_slurmdbds_value_and_never_slurm_confs) {
  const std::string first = "PrivateData            = none\nSlurmUserId            = root(0)\n";
  require_equal(slurmdbd_private_data(first + "\nSlurmDBD configuration:\nPrivateData            = "
                                              "jobs,usage\nPurgeJobAfter          = NONE\n"),
                "jobs,usage");
  require_error([&] { slurmdbd_private_data("AuthType = x\n" + first); },
                "no answer from slurmdbd");
}

}  // namespace gpuidx::test
