#include "node/processes.h"

#include <unistd.h>

#include "support/check.h"
#include "support/shell.h"

namespace gpuidx::test {
namespace {

// A /proc, laid out as proc(5) describes it.
struct ProcessTable {
  Scratch scratch;
  node::SlurmdWatch watch{scratch.path(), "n1", scratch.path("slurmd.pid")};

  // Its effective uid is root's in any case, as under a setuid program.
  void add(int pid, int parent, const std::string& name, const Strings& words,
           uid_t real_uid = 0) const {
    scratch.write(fmt::format("{}/stat", pid),
                  fmt::format("{} ({}) S {} 1 1 0 -1 64 9 0 0 0 3 2 0 0 20 0 1 0 {} 4096 7\n", pid,
                              name, parent, 10 * pid));
    scratch.write(fmt::format("{}/status", pid),
                  fmt::format("Name:\t{}\nUid:\t{}\t0\t0\t0\n", name, real_uid));
    scratch.write(fmt::format("{}/cmdline", pid), join(words, {"\0", 1}) + '\0');
  }

  void end(int pid) const { output_of("rm -r " + scratch.path(std::to_string(pid))); }
};

}  // namespace

Test(processes, belong_to_the_job_of_any_kind_of_step) {
  const ProcessTable table;
  for (const std::string step : {"0", "3+1", "batch", "extern", "interactive"}) {
    table.add(10, 1, "slurmstepd", {"slurmstepd: [812." + step + "]"});
    table.add(11, 10, "a) S 1 (b", {"bash"}, getuid() + 1);
    table.add(12, 11, "python", {"python"}, getuid() + 1);
    require_equal(node::job_of_process(table.scratch.path(), 12), 812);
  }
}

Test(processes, a_users_title_names_no_job) {
  const ProcessTable table;
  table.add(10, 1, "slurmstepd", {"slurmstepd: [812.batch]"});
  table.add(11, 10, "slurmstepd", {"slurmstepd: [5.batch]"}, getuid() + 1);
  table.add(12, 11, "python", {"python"}, getuid() + 1);
  require_equal(node::job_of_process(table.scratch.path(), 12), 812);
  table.end(10);
  require_equal(node::job_of_process(table.scratch.path(), 12), std::nullopt);
}

Test(processes, a_new_slurmd_is_noticed_without_a_pid_file) {
  ProcessTable table;
  table.scratch.write("slurmd.pid", "23\n");
  table.add(20, 1, "slurmd", {"slurmd", "--systemd"}, getuid() + 1);
  table.add(21, 1, "slurmd", {"slurmd", "-N", "n2"});
  table.add(22, 1, "slurmd", {"slurmd", "-G", "-N", "n1"});
  table.add(23, 1, "sshd", {"sshd"});
  require_equal(table.watch.latest_start(), "");
  table.add(99, 1, "slurmd", {"slurmd", "--systemd"});
  table.add(100, 99, "slurmd", {"slurmd", "--systemd"});
  const std::string first = table.watch.latest_start();
  require(!first.empty(), "slurmd is found");
  table.end(100);
  require_equal(table.watch.latest_start(), first);
  table.end(99);
  require_equal(table.watch.latest_start(), first);
  table.add(200, 1, "slurmd", {"slurmd", "--systemd", "-Nn1"});
  const std::string second = table.watch.latest_start();
  require(second != first, "a restart is noticed");

  table.scratch.write("sys/kernel/random/boot_id", "another\n");
  require(node::SlurmdWatch(table.scratch.path(), "n1", "").latest_start() != second,
          "so is a reboot");
}

}  // namespace gpuidx::test
