#include "node/tracker.h"

#include "support/check.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

// Two cards, whose IDX is the reverse of their position.
struct TrackedNode {
  node::Tracker tracker{"lab", "n1", 1};
  node::Round round;
  std::vector<Usage> closed;

  TrackedNode() {
    round.time = kMarchFirst - 1;
    for (const char* uuid : {"GPU-a", "GPU-b"}) {
      round.cards.push_back({node::Identity{uuid, "", {}}, node::Reading(), {}, ""});
    }
    round.placements = {{1, "", false, ""}, {0, "", false, ""}};
  }

  void hold(uint32_t job, const Indices& gpus) {
    round.holds.push_back({std::to_string(job), job, "ada", gpus, {}, job, 0, true});
  }

  node::Reading& card(size_t position) { return *round.cards[position].reading; }

  void pass(Time seconds) {
    for (Time i = 0; i < seconds; ++i) {
      ++round.time;
      for (const Usage& usage : tracker.advance(round)) closed.push_back(usage);
    }
  }

  const std::vector<Usage>& end_jobs() {
    round.holds.clear();
    pass(1);
    return closed;
  }
};

}  // namespace

Test(tracker, an_idle_hour_and_a_busy_one_make_two_records) {
  TrackedNode node;
  node.hold(7, {0});
  node.card(1) = {0, 1 << 20, 1 << 30, std::nullopt, 50, false};
  node.card(0).util = 33;
  node.pass(1 + kHour);
  node.card(1) = {90, 5 << 20, 1 << 30, std::nullopt, 300, false};
  node.pass(kHour / 2);
  const std::vector<Usage>& records = node.end_jobs();
  require_equal(records.size(), 2);
  require_equal(records[0].gpu_uuid, "GPU-b");
  require_equal(records[0].start, kMarchFirst);
  require_equal(records[0].end, kMarchFirst + kHour);
  require_equal(records[0].idle_seconds, 3600);
  require_equal(records[0].energy_joules, 50 * 3600);
  require_equal(records[0].timeline_step, 75);
  require_equal(records[0].util_timeline, std::vector<int8_t>(48, 0));
  require_equal(records[1].start, kMarchFirst + kHour);
  require_equal(records[1].sampled_seconds, 1800);
  require_equal(records[1].idle_seconds, 0);
  require_equal(records[1].util_mean, 90);
  require_equal(records[1].mem_max_bytes, 5 << 20);
}

Test(tracker, a_step_has_the_highest_memory_activity_the_mean_power_and_the_clock_at_work) {
  node::UsageAccumulator stretch({"lab", 7, "ada", {"n1", 0}, "", kMarchFirst});
  double joules = 0;
  for (Time second = 0; second < 3 * 48; ++second) {
    const bool works = second % 3 == 0;
    const node::Reading reading{
        works ? 90U : 0U,    {}, {}, joules += works ? 400 : 100, {}, false, works ? 1U : 0U,
        works ? 1900U : 200U};
    stretch.add(kMarchFirst + second, kMarchFirst + second + 1, reading);
  }
  const Vitals last = stretch.usage().vitals_timeline.at(47);
  require_equal(std::vector{last.memory_util, last.watts, last.megahertz}, {1, 200, 1900});

  node::UsageAccumulator plain({"lab", 7, "ada", {"n1", 0}, "", kMarchFirst});
  plain.add(kMarchFirst, kMarchFirst + 9, {100, {}, {}, {}, {}});
  for (const char* key : {"memory_util", "power", "clock", "spinning"})
    require_lacks(to_record(plain.usage()).json, key);
}

Test(tracker, time_without_samples_is_not_idle) {
  TrackedNode node;
  node.hold(7, {1});
  node.card(0).util = 0;
  node.pass(3);
  node.round.time += 9;  // the collector was stopped
  node.pass(1);
  node.round.cards[0].reading.reset();
  node.pass(5);
  node.round.cards[0].xids = {79, 79};
  const Usage record = node.end_jobs().at(0);
  require_equal(record.end - record.start, 18);
  require_equal(record.sampled_seconds, 3);
  require_equal(record.util_timeline, {0, 0, -1, -1, -1, -1, -1, -1, -1, -1, -1, 0});
  require_equal(record.unmeasured, "unreadable");
  require_equal(record.xids, {79});
  require_equal(record.energy_joules, std::nullopt);
}

Test(tracker, an_energy_counter_that_falls_was_reset) {
  TrackedNode node;
  node.hold(7, {1});
  for (const double joules : {9000, 9100, 9300, 50, 450}) {
    node.card(0).energy_counter = joules;
    node.pass(1);
  }
  require_equal(node.end_jobs().at(0).energy_joules, 100 + 200 + 400);
}

Test(tracker, a_shared_card_is_no_one_jobs) {
  TrackedNode node;
  node.card(1).util = 0;
  node.hold(7, {0});
  node.pass(11);
  node.hold(8, {0});
  node.card(1).util = 100;
  node.pass(10);
  const std::vector<Usage>& records = node.end_jobs();
  require_equal(records.size(), 3);
  require_equal(records[0].util_max, 0);
  for (const Usage& shared : {records[1], records[2]}) {
    require_equal(shared.unmeasured, "shared");
    require_equal(shared.sampled_seconds, std::nullopt);
  }
}

Test(tracker, an_earlier_job_without_processes_does_not_spoil_the_figures) {
  TrackedNode node;
  node.card(1).util = 60;
  node.hold(7, {0});
  node.round.holds[0].has_steps = false;
  node.hold(8, {0});
  node.pass(5);
  require_equal(node.end_jobs().at(0).unmeasured, "shared");
  require_equal(node.closed.at(1).util_mean, 60);
}

Test(tracker, slurms_own_uuids_outrank_the_map_and_nothing_is_guessed) {
  TrackedNode node;
  node.card(0).util = 10;
  node.card(1).util = 20;
  node.hold(7, {0, 1, 2});
  node.round.holds[0].uuids = {{0, "GPU-a"}, {1, "GPU-unknown"}, {2, "MIG-x"}};
  node.hold(8, {3});
  node.pass(3);
  const std::vector<Usage>& records = node.end_jobs();
  require_equal(records.at(0).util_mean, 10);
  require_equal(records.at(1).unmeasured, "unmapped");
  require_equal(records.at(2).unmeasured, "partitioned");
  require_equal(records.at(3).unmeasured, "unmapped");
}

Test(tracker, a_clock_set_back_ends_the_stretch) {
  TrackedNode node;
  node.card(1).util = 50;
  node.hold(7, {0});
  node.pass(6);
  node.round.time -= kDay;
  node.pass(4);
  require_equal(node.end_jobs().at(0).sampled_seconds, 5);
  require_equal(node.closed.at(1).sampled_seconds, 3);
}

}  // namespace gpuidx::test
