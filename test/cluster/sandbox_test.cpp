// The demo runs on administrators' machines, so its sandbox must leave nothing behind.

#include <algorithm>

#include "base/file.h"
#include "support/check.h"
#include "support/cluster.h"

namespace gpuidx::test {

Test(sandbox, its_end_stops_running_jobs_and_their_step_daemons_but_no_visitor) {
  const Scratch scratch;
  const std::string pid_file = scratch.write("job", "");
  const auto living = [](const Strings& pids) {
    return lines_of(
        run("ps -o stat=,comm= -p " + join(pids, ",") + " | awk '!/^Z/ { print $2 }'").out);
  };
  Strings job_pids;
  std::string visitor;
  {
    const Cluster cluster;
    cluster.add_gpu_node("n1", 1);
    cluster.up();
    cluster.submit("-G1", fmt::format(R"(printf '%s\n' $PPID $$ >>{0}
                                         srun sh -c 'printf "%s\n" $PPID $$ >>{0}; sleep 600')",
                                      pid_file));
    wait_until("the step runs", [&] {
      job_pids = lines_of(read_file(pid_file).value_or(""));
      return job_pids.size() == 4;
    });
    const Strings names = living(job_pids);
    require_equal(std::count(names.begin(), names.end(), "slurmstepd"), 2);
    // As a shell of someone who looks at the logs.
    visitor = output_of("cd " + cluster.path() + "; sleep 600 >/dev/null 2>&1 & echo $!");
  }
  const Strings visitors = living({visitor});
  run("kill " + visitor);
  require_equal(visitors, {"sleep"});
  require_equal(living(job_pids), {});
}

}  // namespace gpuidx::test
