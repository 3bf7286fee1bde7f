// The one look at the fleet: its present, its weekend, and its month.

#include "record/action.h"
#include "record/card.h"
#include "record/census.h"
#include "record/usage.h"
#include "support/check.h"
#include "support/cluster.h"
#include "support/fleet.h"

namespace gpuidx::test {
namespace {

std::string told_by(const std::string& store, const std::string& command) {
  return gpuidx(fmt::format("{} --store {}", command, shell_quote(store))).out;
}

Record event_on(const char* slot, Time time, const char* event, std::optional<uint32_t> xid = {},
                const char* ends = "") {
  return to_record(HealthEvent{"lab", parse_gpus(slot)[0], "", time, event, xid, {}, ends});
}

}  // namespace

Test(stored_fleet, old_events_count_only_as_damage_or_where_no_collector_reports) {
  const Scratch scratch;
  const Time old = now() - 100 * kDay;
  const HealthEvent open{"lab", {"n1", 3}, "", old, "xid", 48};
  const CollectorReport report{
      "lab", "n1", now(), kHour, old - kDay, 1, false, {{0}, {1}, {2}, {3}, {4}}, {open}};
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    store_runs(store, {make_run(1, old, old + kHour, "n1:0")});
    store_records(store,
                  {to_record(report), to_record(open), event_on("n1:0", old, "row_remap_failed"),
                   event_on("n1:1", old, "row_remap_failed"),
                   event_on("n1:1", old + 9, "recovered", {}, "row_remap_failed"),
                   event_on("n1:2", old, "slowdown"), event_on("n1:4", now() - kDay, "xid", 79),
                   to_record(Card{"lab", {"n2", 0}, old - kDay, "node", "GPU-b"}),
                   event_on("n2:0", old, "xid", 119)});
    require_equal(told_by(store, "health -nP -o GPU,Action"),
                  "n1:0|replace\nn1:4|reboot\nn1:3|reset\nn2:0|reset\nn2|unknown\n");
  }
}

Test(stored_fleet, health_suspects_and_card_give_one_verdict_and_one_next_step) {
  const Scratch scratch;
  Fleet fleet;
  fleet.spoil(on("n3:2"));
  for (Run& run : fleet.runs) {
    const Time shift = now() - Fleet::day(11);
    run.start += shift;
    run.end += shift;
    run.run_id = make_run_id(run);
  }
  const std::string store = scratch.path();
  store_runs(store, fleet.runs);
  const auto require_step = [&](const char* line) {
    for (const char* command : {"health", "suspects", "card n3:2"})
      require_contains(told_by(store, command), line);
  };
  require_step(" gpuidx drain n3:2 --act\n");
  require_equal(gpuidx("health --store " + store).status, 2);
  require_contains(told_by(store, "card n3:2"), "drain: suspect: 60 of 60 runs on it failed");
  store_records(store, {event_on("n3:2", now() - kMinute, "xid", 79)});
  require_step(" gpuidx drain n3 --act\n");

  // Far from slurmctld, a drain is not taken on trust.
  Action drain{"lab", now() - kDay, "drain"};
  drain.node = "n1";
  drain.gpu_index = 0;
  store_records(store, {to_record(drain)});
  require_contains(told_by(store, "health -P n1:0"), "n1:0|unknown|");
}

Test(stored_fleet, usage_names_an_early_warning) {
  const Scratch scratch;
  Usage usage{"lab", 1, "ada", {"n1", 0}, "", kMarchFirst, kMarchFirst + kHour};
  usage.xids = {63};
  store_records(scratch.path(),
                {to_record(make_run(1, usage.start, usage.end, "n1:0")), to_record(usage)});
  require_contains(told_by(scratch.path(), "usage 1"), "n1:0 reported Xid 63, memory remapped");
}

Test(stored_fleet, a_weekend_and_a_month_are_told_with_the_jobs_that_were_hit) {
  const Scratch scratch;
  const Time noon = kMarchFirst + 12 * kHour;
  std::vector<Run> runs = {make_run(1, noon - 10 * kHour, noon + 3, "n1:0-3"),
                           make_run(2, noon, noon + 2 * kHour, "n2:0"),
                           make_run(3, noon + 3 * kHour, noon + 5 * kHour, "n2:0"),
                           make_run(4, noon, noon + 4 * kHour, "n3:0-1"),
                           make_run(5, noon, noon + 8 * kHour, "n4:0"),
                           make_run(6, noon + kHour, noon + 7 * kHour, "n1:1")};
  runs[0].state = runs[4].state = State::kFailed;
  runs[3].state = runs[5].state = State::kNodeFail;
  runs[5].username = kDrainUser;
  runs[5].job_name = kDrainJob;
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    store_runs(store, runs);
    store_records(store,
                  {event_on("n1:1", noon, "xid", 48), event_on("n1:1", noon - 3 * kDay, "xid", 63),
                   event_on("n2:0", noon + kHour, "slowdown"), event_on("n4:0", noon, "xid", 31),
                   event_on("n2:0", noon + 2 * kHour, "recovered", {}, "slowdown"),
                   to_record(Capacity{"lab", "n1", kMarchFirst, false, {{"a100", 4}}})});
    require_equal(told_by(store, "health -nP -S 2026-03-01 -o GPU,Action,Ended,Jobs"),
                  "n1:1|reset||1 FAILED\nn2:0|watch|2026-03-01T14:00:00|2 COMPLETED\n");
    require_equal(told_by(store, "health -nP -S 2026-03-01 --all -o Jobs n4"), "5 FAILED\n");
    // 40 + 2 + 2 + 8 + 8 hours were held, and the drain's 6 were nobody's.
    const std::string page = told_by(store, "report --period 2026-03 --html");
    for (const char* part : {"Hardware interrupted 2 runs, 1 of them by a node", "cost up to 48",
                             "interruptions were 30", "out of service for 6"})
      require_contains(page, part);
    require_equal(told_by(store, "report --period 2026-03 --by user -nP -t hours"), "ada|60\n");
  }
}

}  // namespace gpuidx::test
