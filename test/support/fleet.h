#pragma once

#include <functional>
#include <vector>

#include "record/health.h"
#include "record/step.h"
#include "support/runs.h"

namespace gpuidx::test {

// Ten days of a healthy cluster, n1 to n6 with four GPUs each, for tests to plant faults in. Every
// GPU starts a one-hour run every four hours. They are those of twelve users, u0 to u11, and one in
// five fails for reasons of its own.
class Fleet {
 public:
  using Choice = std::function<bool(const Run&)>;

  // Runs hold `width` neighbouring GPUs: 1, 2 or 4.
  explicit Fleet(unsigned seed = 1, uint32_t width = 1);

  // Makes the chosen runs fail, and returns their number.
  int spoil(const Choice& is_chosen, const std::string& state = "FAILED");

  // Records that step 0 of the run failed, with exit code 1, half a minute after its start. On the
  // node of `first` it did so `lead` milliseconds sooner. Ranks follow the run's GPUs.
  void fail_step(const Run& run, const Gpu& first, int64_t lead = 5000);

  // One more run. `gpus` is as for make_run.
  Run& add(const std::string& user, Time start, Time length, const std::string& gpus,
           const std::string& state);

  static constexpr Time day(double number) {
    return kMarchFirst + static_cast<Time>(number * kDay);
  }

  std::vector<Run> runs;
  std::vector<Step> steps;
  std::vector<HealthEvent> events;
};

// Chooses the runs that start within the window on any of the GPUs, such as "n[1-2]:0-3".
Fleet::Choice on(const std::string& gpus, Window starts = {});

}  // namespace gpuidx::test
