// Root in a directory store that belongs to another account.

#include <sys/fsuid.h>
#include <sys/prctl.h>

#include <future>

#include "record/run_json.h"
#include "store/directory/as_owner.h"
#include "support/check.h"
#include "support/runs.h"
#include "support/shell.h"

namespace gpuidx::test {
namespace {

// Like the default store: closed to others, in a directory that is closed too.
struct OwnedStore : Scratch {
  OwnedStore() {
    output_of(fmt::format("cd {} && chmod 755 . && install -d -m 700 -o 4242 -g 4343 state {}",
                          path(), location));
  }

  const std::string location = path("state/history");
};

Run owned_run(uint32_t jobid) { return make_run(jobid, kMarchFirst, kMarchFirst + 60, "n1:0"); }

// As under root_squash: uid 0 has only the rights of others, but may become any user.
Result squashed_gpuidx(const std::string& arguments) {
  return run(fmt::format("SLURM_CONF=/dev/null setpriv --bounding-set -all,+setuid,+setgid {} {}",
                         stage_path("bin/gpuidx"), arguments));
}

}  // namespace

Test(store_owner, a_squashed_root_writes_and_reads_a_closed_store) {
  const OwnedStore store;
  require(run("setpriv --bounding-set -all,+setuid,+setgid ls " + store.location).status != 0,
          "root is not squashed");
  const std::string line = run_to_json(owned_run(7));
  const std::string option = " --store " + store.location;
  for (const std::string& command :
       Strings{"import " + store.write("runs.ndjson", line + "\n"), "setup --rebuild"}) {
    const Result result = squashed_gpuidx(command + option);
    require(result.status == 0, result.err);
  }
  require_equal(squashed_gpuidx("export" + option).out, line + "\n");
  require_equal(
      output_of("find " + store.location + " -printf '%U:%G\\n' | sort | uniq -c | xargs"),
      "5 4242:4343");
}

Test(store_owner, a_link_gives_the_owner_none_of_the_rights_of_root) {
  const OwnedStore store;
  output_of(fmt::format("cd {0} && install -d -m 775 theirs && ln -s {0}/theirs {1}/run",
                        store.path(), store.location));
  require_error([&] { store_runs(store.location, {owned_run(1)}); }, "Permission denied");
  require_equal(output_of("ls -A " + store.path("theirs")), "");
}

Test(store_owner, only_one_thread_changes_and_only_for_a_while) {
  const OwnedStore store;
  std::promise<void> has_changed;
  auto other = std::async(std::launch::async, [&] {
    has_changed.get_future().wait();
    return setfsuid(-1);
  });
  {
    const directory::AsOwner as_owner(store.location);
    has_changed.set_value();
    require_equal(other.get(), 0);
    require_equal(setfsuid(-1), 4242);
  }
  require_equal(Strings{show(setfsuid(-1)), show(setfsgid(-1))}, {"0", "0"});
  require_equal(prctl(PR_GET_DUMPABLE), 1);
}

Test(store_owner, the_rights_of_the_owner_decide_whether_root_can_write) {
  const OwnedStore store;
  require(can_write_directory_store(store.location), "the owner can write");
  require(!can_write_directory_store(store.path("state/none")), "it does not exist");
  require_equal(output_of("ls -A " + store.location), "");
  store_runs(store.location, {owned_run(1)});

  output_of("chmod 700 " + store.path());
  require(!can_write_directory_store(store.location), "the owner cannot reach it");
  require_error([&] { store_runs(store.location, {owned_run(2)}); }, "cannot reach, as its owner");
  require_equal(gpuidx("export --store " + store.location).out, run_to_json(owned_run(1)) + "\n");
}

}  // namespace gpuidx::test
