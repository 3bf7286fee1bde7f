#include "node/workers.h"

#include <csignal>

#include "support/check.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

// Job 7 has a worker with pid 100 + N on each of four GPUs. Each has also opened GPU 0.
struct Launched {
  static constexpr int64_t kTaskEnd = (kMarchFirst + kHour) * 1000;

  Launched() {
    for (uint32_t index = 0; index < 4; ++index) {
      workers.note_process(100 + index, 7, 0, 500 << 20, kMarchFirst + kHour);
      workers.note_process(100 + index, 7, index, uint64_t{30} << 30, kMarchFirst + kHour);
    }
  }

  std::string explained() const {
    Step step{"lab",        7,     "ada",    "n1", "0", kMarchFirst, kMarchFirst + kHour,
              {0, 1, 2, 3}, "1:0", kTaskEnd, 0,    {},  1,           ""};
    workers.explain(step);
    return fmt::format("{}|{}|{}", format_indices(step.failed_gpus), step.worker_exit_code,
                       kTaskEnd - step.failed_at);
  }

  node::Workers workers;
};

}  // namespace

Test(workers, the_first_to_die_is_named_by_the_card_on_which_it_held_most) {
  Launched job;
  require_equal(job.explained(), "||0");
  job.workers.note_exit({101, 1 << 8, Launched::kTaskEnd - 600000});  // and was started again
  job.workers.note_exit({100, SIGTERM, Launched::kTaskEnd - 800});
  job.workers.note_exit({102, SIGABRT, Launched::kTaskEnd - 900});
  job.workers.note_exit({102, SIGABRT, Launched::kTaskEnd - 100});  // another of its threads
  job.workers.note_exit({999, SIGSEGV, Launched::kTaskEnd - 2000});
  require_equal(job.explained(), "2|0:6|900");
  job.workers.note_loss(kMarchFirst + kHour - 5);
  require_equal(job.explained(), "||0");
}

Test(workers, no_card_is_named_for_another_job_or_for_a_process_on_all_cards) {
  Launched job;
  job.workers.note_process(200, 8, 1, 1 << 30, kMarchFirst + kHour);
  job.workers.note_exit({200, SIGSEGV, Launched::kTaskEnd - 500});
  require_equal(job.explained(), "||0");
  for (uint32_t index = 0; index < 4; ++index)
    job.workers.note_process(300, 7, index, (4 + index) << 28, kMarchFirst + kHour);
  job.workers.note_exit({300, 3 << 8, Launched::kTaskEnd - 400});
  require_equal(job.explained(), "|3:0|400");
}

}  // namespace gpuidx::test
