// The default store and the spool, on a small file system that they share.

#include <sched.h>
#include <sys/mount.h>

#include "delivery/plugin_options.h"
#include "record/run_json.h"
#include "spool/spool.h"
#include "support/check.h"
#include "support/delivered.h"
#include "support/runs.h"

namespace gpuidx::test {

Test(full_disk, status_warns_early_and_a_full_store_leaves_the_spool_its_room) {
  const Scratch scratch;
  const std::string state = scratch.path("state");
  output_of("mkdir " + state);
  require(unshare(CLONE_NEWNS) == 0 && mount("", "/", "", MS_REC | MS_PRIVATE, nullptr) == 0 &&
              mount("none", state.c_str(), "tmpfs", 0, "size=10m") == 0,
          "cannot mount a file system of the test's own");
  const DeliveryOptions options = read_plugin_options({"lab", state, "", "", false}).delivery;
  const auto fill_to = [&](int percent) {
    output_of(fmt::format("head -c {} /dev/zero >{}/other", (10 << 20) / 100 * percent, state));
  };
  Result status;
  const auto wait_for_status = [&](const std::string& start) {
    wait_until("status says " + start, [&] {
      status = gpuidx("status --store " + options.store.location);
      return starts_with(status.out, start);
    });
  };
  const auto measure = [&] {
    DeliveryStatus measured;
    spool::Spool(options.spool).measure(measured);
    return measured;
  };
  {
    Delivery delivery(options, LogLines().logger());
    wait_for_status("OK");
    fill_to(75);
    wait_for_status("WARNING lab: the store has room for only 0.");
    require_contains(status.out, "gpuidx prune");

    // They take more than the store has left, and less than the spool has.
    constexpr uint32_t kRuns = 1000;
    for (uint32_t jobid = 1; jobid <= kRuns; ++jobid) {
      delivery.append(run_facts_json(make_run(jobid, kMarchFirst, kMarchFirst + 60, "n1:0-7")));
    }
    wait_for_status("CRITICAL lab: the store is full");
    require(measure().backlog > 0, "the store took them all");
    delivery.append(run_facts_json(make_run(kRuns + 1, kMarchFirst, kMarchFirst + 60, "n1:0")));
    require(std::stoi(output_of("df --output=pcent " + state + " | tail -n 1")) <= 90,
            "Slurm's margin was taken");

    fill_to(0);
    wait_until("the spool is drained", [&] { return measure().backlog == 0; });
    require_equal(measure().dropped, 0);
    require_equal(output_of("cat " + options.store.location +
                            "/run/*/*.ndjson | jq .jobid | sort -u | wc -l"),
                  std::to_string(kRuns + 1));
  }
  umount2(state.c_str(), MNT_DETACH);
}

}  // namespace gpuidx::test
