#include "cluster/accounting.h"

#include "support/check.h"
#include "support/runs.h"

namespace gpuidx::test {

Test(accounting, sums_cpu_time_and_keeps_the_largest_peaks) {
  RunResources resources;
  add_step_usage(resources, "");
  require(!resources.cpu_seconds && !resources.peak_memory_bytes, "nothing was gathered");
  add_step_usage(resources, "cpu=1-01:00:05,energy=0,mem=1.50K,gres/gpumem=2M,gres/gpuutil=180");
  add_step_usage(resources, "cpu=99999,mem=1000,vmem=9G,gres/gpuutil=20", 2.5);
  require_equal(resources.cpu_seconds, 90007.5);
  require_equal(resources.peak_memory_bytes, 1536);
  require_equal(resources.gpu_util, 180);
  require_equal(resources.gpu_memory_bytes, 2097152);
}

Test(accounting, without_slurmdbd_the_record_still_tells_what_was_given) {
  Run run = make_run(7, kMarchFirst, kMarchFirst + 1, "n1:0");
  run.carried.push_back({"tres_alloc", "\"cpu=8,mem=2G,node=1\""});
  const RunResources resources = run_resources({}, {run}).at(0);
  require_equal(resources.cpus, 8);
  require_equal(resources.memory_bytes, 2147483648);
  require_equal(resources.cpu_seconds, std::nullopt);
  require_error(
      [] {
        for_each_accounted_run({"slurm.conf", {}}, {}, nullptr);
      },
      "names no slurmdbd");
}

}  // namespace gpuidx::test
