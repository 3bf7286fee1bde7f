#include "analysis/suspects/history.h"
#include "analysis/suspects/logistic.h"
#include "analysis/suspects/scan.h"
#include "support/check.h"
#include "support/fleet.h"

namespace gpuidx::test {

// The bound on false alarms rests on this: over all ways that healthy runs can end, the capital
// averages exactly 1.
Test(suspects_parts, the_bet_is_fair) {
  const std::vector<float> chances = {0.25, 0.5, 0.125, 0.03125, 0.5, 0.25, 1, 0.0625};
  for (const bool is_rare : {false, true}) {
    double over_episodes = 0;
    double throughout = 0;
    for (unsigned failures = 0; failures < 1U << chances.size(); ++failures) {
      suspects::Payoffs payoffs;
      double probability = 1;
      for (size_t i = 0; i < chances.size(); ++i) {
        const bool fails = (failures >> i & 1) != 0;
        payoffs.push_back(fails ? 1 / chances[i] : 0);
        probability *= fails ? chances[i] : 1 - chances[i];
      }
      over_episodes +=
          probability * std::exp(suspects::evidence_over_all_episodes(payoffs, is_rare));
      throughout += probability * std::exp(suspects::evidence_throughout(payoffs, is_rare));
    }
    require_near(throughout, 1, 1e-9);
    require_near(over_episodes, 1, 1e-9);
  }
}

Test(suspects_parts, huge_evidence_does_not_overflow) {
  suspects::Payoffs payoffs(5000, 500);
  payoffs.resize(9000, 0);
  // The boldest stake is 0.97; the search costs a few more units.
  require_near(suspects::evidence_over_all_episodes(payoffs, false), 5000 * std::log(485.03), 20);
  const suspects::Episode episode = suspects::worst_episode(payoffs, false);
  require_equal(std::pair(episode.first, episode.last), {0, 5000});
  require(episode.has_ended, "4000 passes show a recovery");
}

Test(suspects_parts, regression_recovers_known_odds) {
  std::vector<suspects::Sample> samples;
  for (int i = 0; i < 2000; ++i) {
    samples.push_back({{1, 0}, i % 5 == 0});
    samples.push_back({{1, 1}, i % 4 != 0});
  }
  const suspects::Features weights = suspects::fit_logistic(samples, {});
  require_near(suspects::predict(weights, {1, 0}), 0.2, 0.03);
  require_near(suspects::predict(weights, {1, 1}), 0.75, 0.03);
}

Test(suspects_parts, history_keeps_only_runs_that_say_something) {
  suspects::History history;
  Run run = make_run(7, kMarchFirst, kMarchFirst + 60, "n1:0,n2:1");
  for (const char* state :
       {"COMPLETED", "TIMEOUT", "FAILED", "NODE_FAIL", "CANCELLED", "RUNNING"}) {
    run.state = RunState(state);
    history.add(run);
  }
  std::vector<int> failed;
  for (const suspects::Trial& trial : history.trials) failed.push_back(trial.failed);
  require_equal(failed, {0, 0, 1, 1});

  history.add(make_run(8, kMarchFirst, kMarchFirst + 60, ""));
  run.state = State::kFailed;
  run.gpu_alloc.reset();
  history.add(run);
  require_equal(history.trials.size(), 5);
  require_equal(history.trials.back().gpu_count, 2);  // one on each of its nodes
  require_equal(history.held.back().index, suspects::kUnknownIndex);
}

Test(suspects_parts, a_step_fails_its_run_only_if_a_card_could_be_the_cause) {
  const auto fails = [](const std::function<void(Run&, Step&)>& change) {
    Fleet fleet;
    Run run = fleet.add("ada", kMarchFirst, kHour, "n1:0", "COMPLETED");
    fleet.fail_step(run, {"n1", 0});
    change(run, fleet.steps[0]);
    suspects::NodeReports reports;
    reports.add(fleet.steps[0]);
    return reports.outcome_of(run, suspects::kDefaultFailureStates).result ==
           suspects::Result::kFailed;
  };
  require(fails([](Run&, Step& step) { step.exit_code = "0:11"; }), "a crash");
  require(!fails([](Run& run, Step& step) { run.failed_step_code = step.exit_code = "0:15"; }),
          "a cancelled step");
  require(!fails([](Run& run, Step& step) { run.failed_step_code = "1:0", step.gpus = {}; }),
          "a step without GPUs");
  require(!fails([](Run& run, Step&) { run.start += kDay, run.end += kDay; }),
          "a step before a requeue");
  require(fails([](Run& run, Step&) { run.state = State::kTimeout; }),
          "long before the time limit");
  require(!fails([](Run& run, Step& step) { run.state = State::kTimeout, run.end = step.end; }),
          "at the time limit");
  for (const State state : {State::kRequeued, State::kCancelled, State::kPreempted})
    require(fails([&](Run& run, Step&) { run.state = state; }), "whatever the state");
  require(fails([](Run& run, Step& step) { run.state = State::kRequeued, run.end = step.end; }),
          "a job that then requeues itself");
  require(!fails([](Run& run, Step& step) {
    run.state = State::kRequeued, run.end = step.failed_at / 1000 - 1;
  }),
          "a step that the requeue killed");
  require(
      !fails([](Run& run, Step& step) { run.state = State::kPreempted, run.end = step.end + 120; }),
      "in the grace time of a preemption");
  for (const char* stop : {"0:9", "0:15", "143:0"})
    require(!fails([&](Run& run, Step& step) {
      run.state = State::kFailed, step.worker_exit_code = stop;
    }),
            "a launcher whose worker was stopped");
  require(fails([](Run&, Step& step) { step.step_id = "batch", step.worker_exit_code = "0:6"; }),
          "a worker of the script");
}

Test(suspects_parts, a_node_is_first_only_by_more_than_clocks_may_differ) {
  const auto first_of = [](int64_t lead, Time clock_behind) {
    Fleet fleet;
    const Run run = fleet.add("ada", kMarchFirst, kHour, "n1:0,n2:1", "FAILED");
    fleet.fail_step(run, {"n2", 1}, lead + 1000 * clock_behind);
    fleet.steps[1].start -= clock_behind;
    suspects::NodeReports reports;
    for (const Step& step : fleet.steps) reports.add(step);
    const suspects::Outcome outcome = reports.outcome_of(run, suspects::kDefaultFailureStates);
    Strings labels;
    for (const Gpu& gpu : outcome.hints.at(0).gpus) labels.push_back(gpu.label());
    return join(labels, " ");
  };
  require_equal(first_of(3000, 0), "n2:1");
  require_equal(first_of(300, 0), "n2:1 n1:0");
  require_equal(first_of(0, 2), "n2:1 n1:0");
  require_equal(first_of(0, 20), "n2:1 n1:0");
}

Test(suspects_parts, a_card_starts_clean_with_another_uuid_or_by_hand) {
  const auto seen = [](Time since, const char* source, const char* uuid) {
    return Card{"lab", {"n1", 0}, since, source, uuid};
  };
  std::vector<Card> cards = {seen(20, "node", "GPU-a"), seen(10, "node", "GPU-a")};
  const auto counts_from = [&](Time run) {
    const suspects::Tenancy tenancy{std::make_shared<health::CardHistory>(health::Records{cards}),
                                    "lab"};
    return tenancy.tenant_at({"n1", 0}, run).counts_from;
  };
  require_equal(counts_from(5), 0);
  cards.push_back(seen(30, "manual", ""));
  cards.push_back(seen(40, "node", "GPU-a"));
  require_equal(counts_from(5), 30);
  cards.push_back(seen(50, "node", ""));
  cards.push_back(seen(60, "node", "GPU-b"));
  require_equal(counts_from(55), kEndOfTime);
  require_equal(counts_from(65), 60);
}

}  // namespace gpuidx::test
