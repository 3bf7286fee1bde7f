#include "query/job_actions.h"

#include <atomic>
#include <thread>

#include "support/check.h"
#include "support/runs.h"
#include "support/shell.h"

namespace gpuidx::test {
namespace {

struct IdleJob {
  Scratch scratch;
  StoreOptions store;
  Run run = make_run(7, now() - kHour, now(), "n1:0");
  Action warning{"lab", 0, "warn"};

  IdleJob() {
    store.location = scratch.path("store");
    store.keep_free = 0;
    warning.jobid = run.jobid;
    warning.run_id = run.run_id;
  }

  size_t warnings() const {
    return read_job_actions(*open_reader(store, nullptr), {run})[run.run_id].size();
  }
};

}  // namespace

Test(action_log, of_many_at_once_exactly_one_goes_ahead) {
  const IdleJob job;
  open_writer(job.store)->set_up(false);
  std::atomic<int> mails{0};
  std::vector<std::thread> watchdogs(4);
  for (std::thread& watchdog : watchdogs) {
    watchdog = std::thread([&] {
      ActionLog log(job.store);
      if (!log.begin(job.warning, job.run, 0)) return;
      ++mails;
      log.finish({job.warning});
    });
  }
  for (std::thread& watchdog : watchdogs) watchdog.join();
  require_equal(mails.load(), 1);
  require_equal(job.warnings(), 1);
  require(!ActionLog(job.store).begin(job.warning, job.run, 0), "it missed the warning");
  require(ActionLog(job.store).begin(job.warning, job.run, 1), "it knew of the warning");
}

Test(action_log, an_attempt_is_no_warning_and_holds_others_off_until_it_ends) {
  const IdleJob job;
  Action of_the_dead = job.warning;
  of_the_dead.action = "attempt";
  of_the_dead.attempt = "0";
  of_the_dead.time = now() - 10 * kMinute;
  store_records(job.store.location, {to_record(of_the_dead)});
  ActionLog first(job.store);
  require(first.begin(job.warning, job.run, 0), "an old attempt holds it off");
  require(!ActionLog(job.store).begin(job.warning, job.run, 0), "two went ahead");
  first.abandon("it failed");
  require(ActionLog(job.store).begin(job.warning, job.run, 0), "a failure is not tried again");
  require_equal(job.warnings(), 0);
}

Test(action_log, a_full_store_lets_nothing_begin) {
  IdleJob job;
  job.store.keep_free = uint64_t{1} << 60;
  require_error([&] { ActionLog(job.store).begin(job.warning, job.run, 0); }, "not stored");
}

}  // namespace gpuidx::test
