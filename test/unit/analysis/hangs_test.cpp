#include "analysis/hangs.h"

#include "analysis/slow_cards.h"
#include "analysis/watchdog.h"
#include "support/check.h"
#include "support/runs.h"
#include "support/training.h"

namespace gpuidx::test {
namespace {

// Eight GPUs on two nodes, which train for an hour and then do as `later` says.
struct Trained {
  Trained(Time minutes, const LoadOf& later, State state = State::kRunning)
      : run(make_run(7, kMarchFirst, kMarchFirst + kHour + minutes * kMinute, "n[1-2]:0-3")) {
    run.state = state;
    const auto load = [&](const Gpu& gpu, Time elapsed) {
      return elapsed < kHour ? kTraining : later(gpu, elapsed - kHour);
    };
    // Through JSON, as from a store.
    for (const Usage& record : usage_of(run, load))
      usage.add(usage_from_json(json::parse(to_record(record).json)));
  }

  // "hang 20m n2:1", "slow 10m n1:0", or nothing. Lengths are rounded to five minutes.
  std::string found() const {
    const auto rounded = [](Time seconds) { return (seconds + 150) / 300 * 5; };
    Strings words;
    for (const Hang& hang : hangs_of(usage.gpus_of(run)))
      words.emplace_back(
          trim(fmt::format("hang {}m {}", rounded(hang.length()), fold_gpus(hang.odd))));
    for (const SlowCard& slow : slow_cards_of(usage.gpus_of(run)))
      words.push_back(fmt::format("slow {}m {}", rounded(slow.seconds), slow.gpu.label()));
    return join(words, ", ");
  }

  Run run;
  UsageIndex usage;
};

LoadOf all_at(Load load) {
  return [=](const Gpu& /*gpu*/, Time /*elapsed*/) { return load; };
}

LoadOf some_at(const std::string& gpus, Load theirs, Load others) {
  return [=, named = parse_gpus(gpus)](const Gpu& gpu, Time /*elapsed*/) {
    return contains(named, gpu) ? theirs : others;
  };
}

LoadOf for_minutes(Time minutes, const LoadOf& load) {
  return [=](const Gpu& gpu, Time elapsed) {
    return elapsed < minutes * kMinute ? load(gpu, elapsed) : kTraining;
  };
}

}  // namespace

Test(hangs, a_hang_has_its_length_and_the_cards_that_differ) {
  require_equal(Trained(20, all_at(kWaiting)).found(), "hang 20m");
  require_equal(Trained(130, some_at("n2:1", kResting, kWaiting)).found(), "hang 130m n2:1");
  require_equal(Trained(20, some_at("n2:1", kMute, kWaiting)).found(), "hang 20m n2:1");
  require_equal(Trained(20, some_at("n2:1", kWaiting, kResting)).found(), "hang 20m n2:1");
  require_equal(Trained(20, some_at("n1:0-3", kResting, kWaiting)).found(), "hang 20m n1:0-3");
  require_equal(Trained(60, for_minutes(40, all_at(kWaiting))).found(), "hang 40m");
}

Test(hangs, hung_time_is_that_of_the_cards_that_spin) {
  const Trained job(20, some_at("n2:1", kResting, kWaiting));
  const std::vector<HeldGpu> gpus = job.usage.gpus_of(job.run);
  double hung = 0;
  double in_last_minutes = 0;
  for (const HeldGpu& held : gpus) {
    hung += hung_seconds(held, hangs_of(gpus));
    in_last_minutes += hung_seconds(held, hangs_of(gpus), {job.run.end - 300, kEndOfTime});
  }
  require_near(hung, 7 * 1200, 7 * 4);
  require_equal(in_last_minutes, 7 * 300);
}

Test(hangs, look_alikes_raise_nothing) {
  const LoadOf checkpoint = some_at("n1:0", kResting, kWaiting);
  require_equal(Trained(9, checkpoint).found(), "");
  require_equal(Trained(60, for_minutes(20, checkpoint)).found(), "");
  require_equal(Trained(20, checkpoint, State::kCompleted).found(), "");
  require_equal(Trained(60, some_at("n1:0", kTraining, kWaiting)).found(), "");  // evaluation
  require_equal(Trained(60, all_at({100, 0, 600, 1980})).found(), "");  // no traffic, at full power
  require_equal(Trained(60, all_at({100, 1, 125, 1980})).found(), "");
  require_equal(Trained(60, all_at({60, 0, 125, 1980})).found(), "");
  require_equal(Trained(60, all_at(kResting)).found(), "");
  require_equal(Trained(60, some_at("n1:3", kResting, kTraining)).found(), "");
  require_equal(Trained(60, all_at({100, 30, 300, 700})).found(), "");  // a power cap
  const auto seldom = [](const Gpu& gpu, Time at) {
    return gpu.index == 2 && at % 300 == 0 ? Load{100, 1, 125, 1980} : kWaiting;
  };
  require_equal(Trained(60, seldom).found(), "");
}

Test(hangs, nothing_is_said_of_what_was_not_measured_or_was_suspended) {
  Trained job(20, all_at(kWaiting));
  job.run.suspended_until = job.run.end - 5 * kMinute;
  require_equal(job.found(), "");
  job.run.suspended_until = 0;
  job.run.gpu_alloc->push_back({"n3", "gpu", "a100", {0}, 0, {}, 0});
  require_equal(job.found(), "");
}

Test(hangs, a_slow_card_is_far_under_its_busy_peers_of_one_model) {
  const Load slow{100, 20, 200, 600};
  require_equal(Trained(30, some_at("n2:2", slow, kTraining)).found(), "slow 30m n2:2");
  require_equal(Trained(30, for_minutes(4, some_at("n2:2", slow, kTraining))).found(), "");
  require_equal(Trained(30, some_at("n2:2", {97, 55, 600, 1400}, kTraining)).found(), "");
  require_equal(Trained(30, some_at("n2:2", {10, 5, 90, 600}, kTraining)).found(), "");
  Trained mixed(30, some_at("n2:0-3", slow, kTraining));
  require_contains(mixed.found(), "slow 30m n2:3");
  for (GpuHold& hold : *mixed.run.gpu_alloc) hold.type = hold.node == "n2" ? "t4" : "a100";
  require_equal(mixed.found(), "");
}

Test(hangs, the_watchdog_warns_and_cancels_only_by_the_option_for_hangs) {
  Trained job(130, all_at(kWaiting));
  watchdog::Policy policy{kHour, 90 * kMinute};
  const auto step = [&](Time warned_ago, Time grace, bool is_sick = false) {
    std::vector<Run> runs{job.run};
    std::vector<watchdog::Job> jobs = watchdog::jobs_of(runs, job.usage);
    jobs[0].has_sick_card = is_sick;
    if (warned_ago > 0)
      jobs[0].actions.emplace_back(Action{"lab", job.run.end - warned_ago, "warn"}).grace = grace;
    return Strings{"leave", "warn", "cancel"}[watchdog::decide(jobs, policy).at(0).step];
  };
  require_equal(step(0, 0), "warn");
  require_equal(step(0, 0, true), "warn");
  require_equal(step(65 * kMinute, kMinute), "leave");
  policy.cancel_hung_after = 2 * kHour;
  require_equal(step(65 * kMinute, 0), "warn");  // that mail did not speak of cancelling
  require_equal(step(55 * kMinute, kHour), "leave");
  require_equal(step(140 * kMinute, kHour), "warn");  // it has worked since
  require_equal(step(65 * kMinute, kHour, true), "leave");
  require_equal(step(65 * kMinute, kHour), "cancel");
}

}  // namespace gpuidx::test
