#include "cluster/slurm_conf.h"

#include "support/check.h"
#include "support/shell.h"

namespace gpuidx::test {

Test(slurm_conf, reads_a_file_as_people_save_it) {
  const Scratch scratch;
  const SlurmConf conf = read_slurm_conf(
      scratch.write("slurm.conf",
                    "\xef\xbb\xbf"
                    "CLUSTERNAME = lab  # ours\r\n\r\n#JobCompLoc=old\r\n"
                    "JobCompParams=a=1,\\\r\nb=2 SlurmUser=slurm\r\nJobCompLoc=\"/a b/c\\#1\"\r\n"
                    "NodeName=n1 SlurmUser=not\r\n"));
  require_equal(conf.values, {{"clustername", "lab"},
                              {"jobcomploc", "/a b/c#1"},
                              {"jobcompparams", "a=1,b=2"},
                              {"slurmuser", "slurm"}});
}

Test(slurm_conf, follows_includes_and_stops_a_loop) {
  const Scratch scratch;
  scratch.write("d/lab-1.conf", "A=1\nB=1");
  scratch.write("d/lab-2.conf", "B=2");
  const SlurmConf conf = read_slurm_conf(
      scratch.write("slurm.conf", "ClusterName=Lab\ninclude d/%c-1.conf\nInclude d/%c-2.conf\n"));
  require_equal(conf.get("a") + conf.get("b") + conf.get("c"), "12");
  require_error([&] { read_slurm_conf(scratch.write("loop", "Include loop")); }, "16 deep");
}

Test(slurm_conf, notes_an_include_that_slurm_would_not_find) {
  const Scratch scratch;
  scratch.write("d/one.conf", "A=1");
  const SlurmConf conf =
      read_slurm_conf(scratch.write("slurm.conf", "Include nodes.conf\nInclude d/*.conf\nB=2"));
  require_equal(conf.values, {{"b", "2"}});
  require_contains(conf.problems.at(0), "nodes.conf, which does not exist");
  require_contains(conf.problems.at(1), "no wildcards");
}

}  // namespace gpuidx::test
