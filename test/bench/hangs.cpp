// How often hangs and slow cards are found in simulated runs, and how often their look-alikes are
// taken for them.
//
//   bench-hangs [RUNS [SEED]]   so many runs of each scenario

#include "analysis/hangs.h"

#include <fmt/core.h>
#include <utility>

#include "analysis/slow_cards.h"
#include "base/error.h"
#include "bench/suspects/world.h"
#include "support/runs.h"
#include "support/training.h"

namespace gpuidx::test {
namespace {

using simulation::Dice;

// In watts and megahertz.
struct Model {
  double work, wait, rest, clock;
};

constexpr Model kH100{620, 125, 70, 1980};
constexpr Model kA100{340, 90, 55, 1410};
constexpr Model kV100{250, 72, 40, 1530};
constexpr Model kT4{68, 41, 15, 1300};

// One run, and what all scenarios draw for it.
struct Draft {
  explicit Draft(uint64_t seed) : dice(seed) {}

  Load work(const Gpu& gpu) {
    const double own = 1 - static_cast<double>(stable_hash(gpu.id()) % 80) / 1000;
    return {static_cast<uint32_t>(util + dice.between(-15, 0)),
            static_cast<uint32_t>(dice.between(12, 70)),
            model.work * effort * dice.between(0.9, 1.1),
            static_cast<uint32_t>(model.clock * own * dice.between(0.95, 1))};
  }
  Load wait() {
    return {100, 0, model.wait * dice.between(0.9, 1.1), static_cast<uint32_t>(model.clock)};
  }
  Load rest() const { return {0, 0, model.rest, 210}; }

  Dice dice;
  Model model = dice.one_of({kH100, kH100, kH100, kH100, kA100, kA100, kA100, kV100, kV100, kT4});
  double util = dice.between(70, 100);
  double effort = dice.between(0.6, 1);
  int nodes = dice.one_of({1, 1, 2, 4});
  int per_node = nodes > 1 ? 4 : dice.one_of({2, 4, 8});
  Gpu odd{fmt::format("n{}", 1 + dice.below(nodes)), static_cast<uint32_t>(dice.below(per_node))};
  Time onset = dice.log_between(5 * kMinute, 2 * kHour);
  Time spell = dice.log_between(12 * kMinute, 2 * kHour);
  Time pause = dice.log_between(20, 15 * kMinute);
  int variant = dice.below(3);
  uint32_t low_clock = dice.between(210, 858);
};

struct HangScenario {
  const char* name;
  enum Truth { kHealthy, kHang, kSlow } truth;
  Load (*load)(Draft& run, const Gpu& gpu, Time elapsed);
};

constexpr HangScenario kScenarios[] = {
    {"all wait", HangScenario::kHang,
     [](Draft& run, const Gpu& gpu, Time at) {
       return at < run.onset ? run.work(gpu) : run.wait();
     }},
    {"one stops, the rest wait", HangScenario::kHang,
     [](Draft& run, const Gpu& gpu, Time at) {
       if (at < run.onset) return run.work(gpu);
       return !(gpu == run.odd) ? run.wait() : run.variant == 0 ? kMute : run.rest();
     }},
    {"hang before any work", HangScenario::kHang,
     [](Draft& run, const Gpu& /*gpu*/, Time /*at*/) { return run.wait(); }},
    {"slow card", HangScenario::kSlow,
     [](Draft& run, const Gpu& gpu, Time at) {
       Load load = run.work(gpu);
       if (gpu == run.odd && at >= run.onset) load.megahertz = run.low_clock;
       return load;
     }},
    {"steady work", HangScenario::kHealthy,
     [](Draft& run, const Gpu& gpu, Time /*at*/) { return run.work(gpu); }},
    {"checkpoints", HangScenario::kHealthy,
     [](Draft& run, const Gpu& gpu, Time at) {
       if (at % (run.onset + run.pause) < run.onset) return run.work(gpu);
       return gpu == run.odd || run.variant == 0 ? run.rest() : run.wait();
     }},
    {"evaluation on one rank", HangScenario::kHealthy,
     [](Draft& run, const Gpu& gpu, Time at) {
       return at < run.onset || gpu == run.odd ? run.work(gpu) : run.wait();
     }},
    {"little memory traffic", HangScenario::kHealthy,
     [](Draft& run, const Gpu& gpu, Time at) {
       Load load = run.work(gpu);
       if (at < run.onset) return load;
       // Some keep to their registers at full power, and some are light and touch memory now and
       // then.
       const bool is_light = run.variant == 0;
       return Load{100, is_light && run.dice.chance(0.05) ? 1U : 0U,
                   is_light ? run.model.wait : load.watts, load.megahertz};
     }},
    {"an unused card", HangScenario::kHealthy,
     [](Draft& run, const Gpu& gpu, Time /*at*/) {
       return gpu == run.odd ? run.rest() : run.work(gpu);
     }},
    {"power cap on all", HangScenario::kHealthy,
     [](Draft& run, const Gpu& gpu, Time at) {
       Load load = run.work(gpu);
       if (at >= run.onset) load = {100, load.memory_util, load.watts * 0.45, load.megahertz / 2};
       return load;
     }},
    {"a server between requests", HangScenario::kHealthy, [](Draft& run, const Gpu& gpu, Time at) {
       return at < run.onset ? run.work(gpu) : gpu == run.odd ? run.rest() : run.wait();
     }}};

void score_scenario(const HangScenario& scenario, uint32_t runs, uint64_t seed) {
  uint32_t hung = 0;
  uint32_t slowed = 0;
  uint32_t wrong_cards = 0;
  for (uint32_t i = 0; i < runs; ++i) {
    Draft draft(seed + i);
    Run run = make_run(1, kMarchFirst, kMarchFirst + draft.onset + draft.spell,
                       fmt::format("n[1-{}]:0-{}", draft.nodes, draft.per_node - 1));
    run.state = State::kRunning;  // so it may be looked at in the middle of a checkpoint
    UsageIndex usage;
    const auto load = [&](const Gpu& gpu, Time elapsed) {
      return scenario.load(draft, gpu, elapsed);
    };
    for (const Usage& record : usage_of(run, load, 5)) usage.add(record);
    const std::vector<HeldGpu> gpus = usage.gpus_of(run);
    const std::vector<Hang> hangs = hangs_of(gpus);
    const std::vector<SlowCard> slow = slow_cards_of(gpus);
    hung += hangs.empty() ? 0 : 1;
    slowed += slow.empty() ? 0 : 1;
    std::vector<Gpu> named = hangs.empty() ? std::vector<Gpu>() : hangs.back().odd;
    for (const SlowCard& card : slow) named.push_back(card.gpu);
    drop_if(named, [&](const Gpu& gpu) { return gpu == draft.odd; });
    wrong_cards += named.empty() ? 0 : 1;
  }
  constexpr const char* kTruths[] = {"healthy", "hang", "slow card"};
  fmt::print("{:<27}{:<11}{:>6.1f}%{:>10.1f}%{:>12}\n", scenario.name, kTruths[scenario.truth],
             100.0 * hung / runs, 100.0 * slowed / runs, wrong_cards);
}

}  // namespace
}  // namespace gpuidx::test

int main(int argc, char** argv) {
  try {
    const uint32_t runs = argc > 1 ? gpuidx::to_uint32(argv[1]).value_or(0) : 1000;
    const uint32_t seed = argc > 2 ? gpuidx::to_uint32(argv[2]).value_or(0) : 1;
    if (runs == 0 || seed == 0) gpuidx::fail("usage: bench-hangs [RUNS [SEED]]");
    fmt::print("{:<27}{:<11}{:>7}{:>11}{:>12}\n", "scenario", "truth", "hang", "slow card",
               "wrong card");
    uint64_t next = seed;
    for (const auto& scenario : gpuidx::test::kScenarios)
      gpuidx::test::score_scenario(scenario, runs, std::exchange(next, next + runs));
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "bench-hangs: {}\n", error.what());
    return 1;
  }
}
