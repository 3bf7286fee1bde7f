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
    run.state = state;
    run.exit_code = "1:0";
    ++count;
  }
  return count;
}

Run& Fleet::add(const std::string& user, Time start, Time length, const std::string& gpus,
                const std::string& state) {
  Run& run = runs.emplace_back(make_run(runs.size() + 1, start, start + length, gpus));
  run.username = user;
  run.state = state;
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
