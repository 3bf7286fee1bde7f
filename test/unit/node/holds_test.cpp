#include "node/holds.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "support/check.h"
#include "support/shell.h"

namespace gpuidx::test {
namespace {

// A node named n1, as its files show it.
struct NodeFiles {
  Scratch scratch;
  node::HoldBook book{"n1", {scratch.path("jobs/n1"), scratch.path("spool")}};
  Time time = 1000;

  Result hook(const char* context, int job, const std::string& gpus) const {
    return run(fmt::format(
        "env -i GPUIDX_JOBS_DIR={} SLURMD_NODENAME=n1 SLURM_SCRIPT_CONTEXT={}_slurmd "
        "SLURM_JOB_ID={} SLURM_JOB_USER=ada SLURM_JOB_GPUS={} {}",
        scratch.path("jobs"), context, job, gpus, source_path("contrib/node/gpuidx-job-hook")));
  }

  void add_file(int job, const std::string& gpus) {
    const timespec stamps[] = {{++time, 0}, {time, 0}};
    const std::string path = scratch.write(fmt::format("jobs/n1/{}.1", job),
                                           fmt::format("jobid={}\ngpus={}\n", job, gpus));
    utimensat(AT_FDCWD, path.c_str(), stamps, 0);
  }

  Strings holds(bool allows_sharing = false) {
    Strings shown;
    for (const node::Hold& hold : book.current(allows_sharing)) {
      shown.push_back(fmt::format("{}:{}", hold.jobid, format_indices(hold.gpus)));
    }
    return shown;
  }
};

}  // namespace

Test(holds, last_from_prolog_to_epilog_without_any_process) {
  NodeFiles node;
  node.hook("prolog", 7, "1,3");
  node.hook("prolog", 71, "0");
  node.hook("prolog", 8, "");
  require_equal(node.holds(), {"7:1,3", "71:0"});
  node.hook("epilog", 7, "1,3");
  require_equal(node.holds(), {"71:0"});
}

Test(holds, the_hook_succeeds_quietly_whatever_goes_wrong) {
  const NodeFiles node;
  node.scratch.write("jobs", "a file where the directory should be");
  for (const Result& result : {node.hook("prolog", 7, "0"), node.hook("epilog", 7, "0"),
                               run("env -i " + source_path("contrib/node/gpuidx-job-hook"))}) {
    require_equal(result.status, 0);
    require_equal(result.out + result.err, "");
  }
}

Test(holds, a_missed_epilog_is_made_up_for) {
  NodeFiles node;
  node.add_file(1, "0");
  node.add_file(2, "1");
  node.add_file(3, "2");
  const std::string batch = node.scratch.write("spool/n1_1.4294967291", "");
  const std::string step = node.scratch.write("spool/n1_2.0", "");
  require_equal(node.holds(), {"1:0", "2:1", "3:2"});
  remove_file(batch);
  remove_file(step);
  require_equal(node.holds(), {"2:1", "3:2"});
  node.add_file(4, "2");
  require_equal(node.holds(true), {"2:1", "3:2", "4:2"});
  require_equal(node.holds(false), {"2:1", "4:2"});
  require_equal(list_directory(node.scratch.path("jobs/n1")), {"2.1", "4.1"});
}

Test(holds, only_uuids_name_cards) {
  require_equal(node::parse_hold("jobid=1\ngpus=2,3\ndevices=0,1\n").uuids, {});
  require_equal(node::parse_hold("jobid=1\ngpus=2,3\ndevices=GPU-b\n").uuids, {});
  require_equal(node::parse_hold("jobid=1\ngpus=2,3\ndevices=GPU-b,GPU-a\n").uuids,
                {{2, "GPU-b"}, {3, "GPU-a"}});
  require_error([] { node::parse_hold("gpus=1\n"); }, "names no job");
}

}  // namespace gpuidx::test
