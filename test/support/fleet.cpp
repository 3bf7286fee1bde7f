#include "support/fleet.h"

#include <fmt/core.h>

#include <random>

#include "record/run_filter.h"

namespace gpuidx::test {

Fleet::Fleet(unsigned seed, uint32_t width) {
  std::mt19937 random(seed);
  for (Time round = day(0); round < day(10); round += 4 * kHour) {
    for (uint32_t card = 0; card < 24; card += width) {
      const std::string user = fmt::format("u{}", random() % 12);
      const Time start = round + random() % (2 * kHour);
      add(user, start, kHour,
          fmt::format("n{}:{}-{}", card / 4 + 1, card % 4, card % 4 + width - 1),
          random() % 5 == 0 ? "FAILED" : "COMPLETED");
    }
  }
}

int Fleet::spoil(const Choice& is_chosen, const std::string& state) {
  int count = 0;
  for (Run& run : runs) {
    if (!is_chosen(run)) continue;
    run.state = RunState(state);
    run.exit_code = "1:0";
    ++count;
  }
  return count;
}

void Fleet::fail_step(const Run& run, const Gpu& first, int64_t lead) {
  uint32_t rank = 0;
  for (const GpuHold& hold : run.holds()) {
    const bool is_first = hold.node == first.node;
    const uint32_t index = is_first ? first.index : hold.indices[0];
    Step& step = steps.emplace_back();
    step.cluster = run.cluster;
    step.jobid = run.jobid;
    step.node = hold.node;
    step.step_id = "0";
    step.start = run.start;
    step.end = std::min(run.end, run.start + 30);
    step.gpus = hold.indices;
    step.exit_code = "1:0";
    step.failed_at = 1000 * step.end - (is_first ? lead : 0);
    step.failed_task = rank + index - hold.indices[0];
    if (hold.indices.size() > 1) step.failed_gpus = {index};
    rank += hold.indices.size();
  }
}

Run& Fleet::add(const std::string& user, Time start, Time length, const std::string& gpus,
                const std::string& state) {
  Run& run = runs.emplace_back(make_run(runs.size() + 1, start, start + length, gpus));
  run.username = user;
  run.state = RunState(state);
  run.exit_code = state == "COMPLETED" ? "0:0" : "1:0";
  return run;
}

Fleet::Choice on(const std::string& gpus, Window starts) {
  RunFilter filter;
  for (const Gpu& gpu : parse_gpus(gpus)) filter.gpus.insert(gpu);
  return
      [=](const Run& run) { return starts.touches(run.start, run.start) && filter.matches(run); };
}

}  // namespace gpuidx::test
