#include "analysis/suspects/ranking.h"

#include <random>

#include "support/check.h"
#include "support/fleet.h"

namespace gpuidx::test {
namespace {

using suspects::Finding;
using Findings = std::vector<Finding>;

suspects::Tenancy repaired_on(const char* gpus, double day) {
  health::Records records;
  for (const Gpu& gpu : parse_gpus(gpus))
    records.cards.push_back({"lab", gpu, Fleet::day(day), "manual"});
  return {std::make_shared<health::CardHistory>(records), "lab"};
}

Findings findings_in(const Fleet& fleet, const suspects::Question& question = {}) {
  suspects::History history;
  suspects::NodeReports reports;
  for (const Step& step : fleet.steps) reports.add(step);
  for (const HealthEvent& event : fleet.events) reports.add(event);
  for (const Run& run : fleet.runs) history.add(run, reports);
  return rank(history, question).findings;
}

// "n1:2 suspect", sorted. Weak rows come by chance, and are left out.
Strings verdicts(const Findings& findings) {
  Strings lines;
  for (const Finding& finding : findings) {
    if (finding.verdict == suspects::Verdict::kWeak) continue;
    const std::string name =
        finding.index ? Gpu{finding.node, *finding.index}.label() : finding.node;
    lines.push_back(name + " " + std::string(verdict_name(finding.verdict)));
  }
  std::sort(lines.begin(), lines.end());
  return lines;
}

void require_no_accusation(const Fleet& fleet, int line = __builtin_LINE()) {
  const Findings findings = findings_in(fleet);
  require(findings.empty() || !calls_for_action(findings[0].verdict), show(verdicts(findings)),
          __FILE__, line);
}

const Window kFromDayFive = {Fleet::day(5)};

}  // namespace

Test(suspects, names_a_card_with_its_onset_and_evidence) {
  Fleet fleet;
  require_equal(verdicts(findings_in(fleet)), {});
  const size_t killed = fleet.spoil(on("n3:2", kFromDayFive));
  const Findings findings = findings_in(fleet);
  require_equal(verdicts(findings), {"n3:2 suspect"});
  const Finding& card = findings[0];
  require_near(card.since, Fleet::day(5), 12 * kHour);
  require_equal(card.until, 0);
  require_near(card.tally.failures, killed, 3);
  require_near(card.expected, killed / 5., 2.5);
  require(card.users.size() >= 9, show(card.users));
  require_equal(card.siblings.size(), 3);
  for (const suspects::Sibling& sibling : card.siblings)
    require_near(sibling.tally.runs, killed, 3);
  require_equal(card.jobs.size(), 5);
  for (const std::string& job : card.jobs) {
    const Run& run = fleet.runs.at(std::stoi(job) - 1);
    require(run.state == State::kFailed && on("n3:2")(run), job);
  }
}

Test(suspects, dates_the_end_of_a_fault) {
  Fleet fleet;
  fleet.spoil(on("n1:0", {Fleet::day(2), Fleet::day(6)}));
  const Findings findings = findings_in(fleet);
  require_equal(verdicts(findings), {"n1:0 suspect"});
  require_near(findings[0].until, Fleet::day(6), 12 * kHour);
}

Test(suspects, gives_a_bad_node_one_row_and_bad_cards_one_each) {
  Fleet fleet;
  fleet.spoil(on("n2:0-3", {Fleet::day(7)}), "NODE_FAIL");
  fleet.spoil(on("n5:1,3", kFromDayFive));
  require_equal(verdicts(findings_in(fleet)), {"n2 suspect", "n5:1 suspect", "n5:3 suspect"});
}

Test(suspects, spares_the_cards_that_shared_a_bad_cards_jobs) {
  Fleet fleet;
  for (int i = 0; i < 60; ++i) {
    fleet.add(fmt::format("u{}", i % 12), Fleet::day(i / 6.), kHour, "n1:0,n4:3", "COMPLETED");
  }
  fleet.spoil(on("n4:3"));
  require_equal(verdicts(findings_in(fleet)), {"n4:3 suspect"});

  suspects::Question repaired;
  repaired.tenancy = repaired_on("n4:3", 11);
  require_equal(verdicts(findings_in(fleet, repaired)), {});
}

Test(suspects, does_not_guess_between_cards_that_always_run_together) {
  Fleet pairs(1, 2);
  pairs.spoil(on("n2:3", kFromDayFive));
  const Findings findings = findings_in(pairs);
  require_equal(verdicts(findings), {"n2:2 ambiguous", "n2:3 ambiguous"});
  require_equal(findings[0].alternatives, {Gpu{"n2", findings[1].index.value_or(0)}.label()});

  Fleet whole_nodes(1, 4);
  whole_nodes.spoil(on("n2:3", kFromDayFive));
  require_equal(verdicts(findings_in(whole_nodes)), {"n2 suspect"});
}

Test(suspects, finds_a_card_that_eats_the_queue_and_another_behind_it) {
  Fleet fleet;
  fleet.spoil(on("n5:1", kFromDayFive));
  fleet.spoil(on("n1:0", {Fleet::day(8)}));
  for (int i = 0; i < 900; ++i) {
    fleet.add(fmt::format("u{}", i / 10 % 12), Fleet::day(8) + i * 190, 5, "n1:0", "FAILED");
  }
  require_equal(verdicts(findings_in(fleet)), {"n1:0 suspect", "n5:1 suspect"});
}

Test(suspects, blames_no_card_for_one_users_failures) {
  Fleet array;
  for (int i = 0; i < 200; ++i) array.add("u3", Fleet::day(4) + i * 6, 5, "n1:0", "FAILED");
  require_no_accusation(array);

  Fleet pinned;
  for (int i = 0; i < 100; ++i) pinned.add("new", Fleet::day(i / 10.), 600, "n2:1", "FAILED");
  require_no_accusation(pinned);

  Fleet choosy;
  for (int i = 0; i < 60; ++i) choosy.add("u3", Fleet::day(i / 6.), 20, "n2:1", "FAILED");
  require_equal(verdicts(findings_in(choosy)), {"n2:1 follows one user"});
}

Test(suspects, blames_no_card_for_an_outage) {
  for (const char* gpus : {"n[1-6]:0-3", "n[1,3,5]:0-3"}) {
    Fleet fleet;
    fleet.spoil(on(gpus, {Fleet::day(3), Fleet::day(5)}));
    require_no_accusation(fleet);
  }
  // Nothing can start, and the one free card takes the queue.
  Fleet fleet;
  for (int i = 0; i < 60; ++i) {
    fleet.add(fmt::format("u{}", i % 12), Fleet::day(4) + 3 * kHour + i * 6, 5, "n1:0", "FAILED");
  }
  require_equal(verdicts(findings_in(fleet)), {"n1:0 outage"});
}

Test(suspects, blames_no_card_that_took_the_queue_in_two_outages) {
  Fleet fleet;
  for (const auto& [day, gpus] : {std::pair(2, "n[1-3]:0-3"), {7, "n[3-5]:0-3"}}) {
    fleet.spoil(on(gpus, {Fleet::day(day), Fleet::day(day + 1)}));
    for (int i = 0; i < 100; ++i) {
      fleet.add(fmt::format("u{}", i % 12), Fleet::day(day + 0.2) + i * 500, 5, "n3:0", "FAILED");
    }
  }
  require_no_accusation(fleet);
}

Test(suspects, counts_one_crash_once) {
  Fleet fleet;
  for (int i = 0; i < 12; ++i) {
    const Time length = kHour + i * kMinute;
    fleet.add(fmt::format("u{}", i), Fleet::day(10.5) - length, length, fmt::format("n2:{}", i % 4),
              "NODE_FAIL");
  }
  require_equal(verdicts(findings_in(fleet)), {});
}

Test(suspects, compares_a_type_that_fails_more_with_itself) {
  Fleet fleet;
  const Fleet::Choice is_old = on("n6:0-3");
  fleet.spoil([&](const Run& run) { return is_old(run) && run.jobid % 7 < 4; });
  require_equal(verdicts(findings_in(fleet)), {"n6 suspect"});
  for (Run& run : fleet.runs) {
    if (is_old(run)) run.gpu_alloc.value().at(0).type = "k80";
  }
  require_no_accusation(fleet);
}

Test(suspects, counts_only_runs_after_a_repair) {
  Fleet fleet;
  fleet.spoil(on("n3:2", {Fleet::day(2), Fleet::day(9)}));
  suspects::Question question;
  question.is_asked_about = [](const suspects::CardId& card) { return card.gpu.label() == "n3:2"; };
  question.tenancy = repaired_on("n3:0-3", 9);
  const Findings findings = findings_in(fleet, question);
  require_equal(verdicts(findings), {"n3:2 too few jobs"});
  require_equal(findings.back().tally.runs, 6);

  question.tenancy = repaired_on("n3:0-3", 3);
  require_equal(verdicts(findings_in(fleet, question)), {"n3:2 suspect"});
}

Test(suspects, names_a_card_that_kills_steps_of_jobs_that_complete) {
  Fleet with_steps;
  Fleet with_codes;
  for (Run& run : with_codes.runs) {
    if (!on("n3:2", {Fleet::day(7)})(run) || run.state != State::kCompleted) continue;
    with_steps.fail_step(run, {"n3", 2});
    run.failed_step_code = "1:0";
  }
  for (const Fleet& fleet : {with_steps, with_codes}) {
    const Findings findings = findings_in(fleet);
    require_equal(verdicts(findings), {"n3:2 suspect"});
    require_equal(findings[0].in_steps, with_steps.steps.size());
  }
}

Test(suspects, names_it_among_a_hundred_jobs_of_a_second) {
  Fleet fleet;
  fleet.runs.clear();
  for (int i = 0; i < 96; ++i) {
    Run& run = fleet.add(fmt::format("u{}", i / 16), kMarchFirst + i / 16 * 3, 1,
                         fmt::format("n{}:{}", i / 4 % 4 + 1, i % 4), "COMPLETED");
    run.array_job_id = i / 16 + 1000;
    run.array_task_id = i % 16;
    if (on("n3:2")(run)) fleet.fail_step(run, {"n3", 2}, 0);
  }
  require_equal(verdicts(findings_in(fleet)), {"n3:2 suspect"});
}

Test(suspects, counts_the_steps_of_a_job_once) {
  Fleet fleet;
  for (const char* user : {"u1", "u2", "u3"}) {
    const Run& run = fleet.add(user, Fleet::day(user[1] - '0'), kHour, "n1:0-3", "COMPLETED");
    for (int step = 0; step < 1000; ++step) {
      fleet.fail_step(run, {"n1", 2});
      fleet.steps.back().step_id = std::to_string(step);
    }
  }
  require_no_accusation(fleet);
}

Test(suspects, follows_the_first_failing_task_to_the_card) {
  for (const auto& [width, index] : {std::pair(2U, 2U), {2, 3}, {4, 0}, {4, 3}}) {
    Fleet fleet(1, width);
    const Fleet::Choice is_killed = on(fmt::format("n2:{}", index), kFromDayFive);
    fleet.spoil(is_killed);
    for (const Run& run : fleet.runs) {
      const GpuHold& hold = run.holds()[0];
      const uint32_t own = hold.indices[run.start % 2 == 0 ? 0 : run.start / 2 % width];
      if (run.state == State::kFailed)
        fleet.fail_step(run, {hold.node, is_killed(run) ? index : own});
    }
    require_equal(verdicts(findings_in(fleet)), {fmt::format("n2:{} suspect", index)});
  }
}

Test(suspects, blames_no_card_for_the_rank_that_always_dies_first) {
  for (const uint32_t rank : {0, 3}) {
    Fleet fleet(1, 4);
    if (rank == 0) fleet.spoil(on("n2:0", kFromDayFive));
    for (const Run& run : fleet.runs) {
      if (run.state == State::kFailed) fleet.fail_step(run, {run.holds()[0].node, rank});
    }
    require_equal(verdicts(findings_in(fleet)), rank == 0 ? Strings{"n2 suspect"} : Strings{});
  }
}

Test(suspects, blames_no_node_for_its_interactive_sessions) {
  const auto with_sessions = [](std::optional<bool> batch) {
    Fleet fleet;
    for (int i = 0; i < 120; ++i) {
      Run& run = fleet.add(fmt::format("u{}", i % 11), Fleet::day(i / 12.), kHour,
                           fmt::format("n2:{}", i % 4), "FAILED");
      run.exit_code = "137:0";
      run.batch = batch;
    }
    return fleet;
  };
  require_equal(verdicts(findings_in(with_sessions(false))), {});
  require_no_accusation(with_sessions(std::nullopt));
  require_equal(verdicts(findings_in(with_sessions(true))), {"n2 suspect"});
}

Test(suspects, needs_few_failures_where_hardware_errors_came_just_before) {
  const auto with_xids = [](uint32_t xid, Time before) {
    Fleet fleet;
    for (int i = 0; i < 4; ++i) {
      const Run& run =
          fleet.add(fmt::format("u{}", i), Fleet::day(9 + i / 4.), kHour, "n3:0-3", "FAILED");
      fleet.events.push_back({"lab", {"n3", 2}, "", run.end - before, "xid", xid});
    }
    return fleet;
  };
  const Findings findings = findings_in(with_xids(79, 5));
  require_equal(verdicts(findings), {"n3:2 suspect"});
  require_equal(findings[0].alarmed, 4);
  require_no_accusation(with_xids(31, 5));
  require_no_accusation(with_xids(79, 2 * kHour));
}

Test(suspects, does_not_depend_on_the_order_of_runs) {
  Fleet fleet(2);
  fleet.spoil(on("n3:2", kFromDayFive));
  const Finding in_order = findings_in(fleet).at(0);
  std::shuffle(fleet.runs.begin(), fleet.runs.end(), std::mt19937(1));
  const Finding shuffled = findings_in(fleet).at(0);
  require_equal(shuffled.evidence, in_order.evidence);
  require_equal(shuffled.jobs, in_order.jobs);
  require_equal(shuffled.users, in_order.users);
}

Test(suspects, survives_the_smallest_histories) {
  std::mt19937 random(1);
  Fleet empty(1, 4);
  empty.runs.clear();
  for (int size = 0; size < 40; ++size) {
    Fleet fleet = empty;

    for (int i = 0; i < size; ++i) {
      const auto node = random() % 2;
      const auto last_index = random() % 3;
      const bool fails = size % 3 == 0 || (size % 3 == 1 && random() % 2 == 0);
      fleet.add("ada", kMarchFirst + i % 3, i % 2, fmt::format("n{}:0-{}", node, last_index),
                fails ? "FAILED" : "COMPLETED");
    }
    suspects::Question question;
    question.is_asked_about = [](const suspects::CardId&) { return true; };
    for (const Finding& finding : findings_in(fleet, question)) {
      require(std::isfinite(finding.evidence + finding.expected), show(size));
      require(!calls_for_action(finding.verdict), show(size));
    }
  }
}

}  // namespace gpuidx::test
