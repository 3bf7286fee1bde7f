#include "analysis/health/cost.h"
#include "analysis/health/findings.h"
#include "support/check.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

HealthEvent xid_at(Time time, uint32_t xid) {
  return {"lab", {"n1", 0}, "GPU-a", time, "xid", xid};
}

// What n1:0 asks for at the end of March 10th, while its collector is at work.
std::string_view action_after(std::vector<HealthEvent> events, std::vector<Card> cards = {},
                              Time booted = kMarchFirst - kDay) {
  const Time current = kMarchFirst + 10 * kDay;
  const std::string uuid = cards.empty() || cards[0].uuid.empty() ? "GPU-a" : cards[0].uuid;
  const CollectorReport report{"lab", "n1", current, kMinute, booted, 1, false, {{0, uuid}}};
  return action_name(
      health::assess({std::move(cards), std::move(events), {report}, {}}, current).at(0).action);
}

}  // namespace

// From NVIDIA's catalogue of Xids.
Test(card_health, each_xid_gets_the_makers_first_action) {
  const Time recently = kMarchFirst + 10 * kDay - kHour;
  for (const uint32_t xid : parse_indices("8,11,13,25,31-32,37-41,43-45,60,66-72,75-77,80,82-86,"
                                          "88-89,96-107,126-135,137,139,141,152-154")) {
    require_equal(action_after({xid_at(recently, xid)}), "none");
    require(!health::is_cards_fault(xid), show(xid));
  }
  for (const uint32_t xid :
       {46, 48, 62, 64, 74, 95, 109, 110, 119, 120, 136, 140, 143, 149, 155, 156, 158}) {
    require_equal(action_after({xid_at(kMarchFirst, xid)}), "reset");
    require(health::is_cards_fault(xid), show(xid));
  }
  for (const uint32_t xid : parse_indices("54,63,78,92-94,121,142,144-151,157,159-172"))
    require_lacks(health::meaning_of(xid_at(recently, xid)).text, "does not know");
  require_equal(action_after({xid_at(recently, 999)}), "watch");
  require_equal(action_after({xid_at(kMarchFirst, 79)}), "reboot");
  require_equal(action_after({xid_at(recently, 94)}), "watch");
  require_equal(action_after({xid_at(kMarchFirst, 94)}), "none");
}

Test(card_health, a_reboot_ends_an_xid_but_only_a_repair_or_another_card_ends_damage) {
  const HealthEvent damage{"lab", {"n1", 0}, "GPU-a", kMarchFirst, "row_remap_failed"};
  const Time later = kMarchFirst + kDay;
  require_equal(action_after({xid_at(kMarchFirst, 79)}, {}, later), "none");
  require_equal(action_after({damage}, {}, later), "replace");
  require_equal(action_after({damage, {"lab", {"n1", 0}, "GPU-a", later, "recovered"}}), "replace");
  require_equal(action_after({damage}, {{"lab", {"n1", 0}, later, "node", "GPU-b", "", ""}}),
                "none");
  require_equal(action_after({damage}, {{"lab", {"n1", 0}, later, "manual", "", "", ""}}), "none");
}

Test(card_health, damage_and_its_end_stay_true_however_old) {
  const auto stays = [](const char* event, int64_t count = 0, const char* ends = "") {
    return health::tells_of_damage({"lab", {"n1", 0}, "", kMarchFirst, event, {}, count, ends});
  };
  require(stays("row_remap_failed") && stays("sram_limit_exceeded"), "NVIDIA's criteria");
  require(stays("pages_retired", 60) && !stays("pages_retired", 59), "NVIDIA's limit");
  require(stays("recovered", 0, "row_remap_failed"), "else the damage would come back");
  require(!stays("lost") && !stays("recovered") && !stays("recovered", 0, "lost"), "these pass");
}

Test(card_health, the_cost_is_of_failed_runs_and_steps_while_the_card_was_there) {
  const health::CardHistory history({{{"lab", {"n1", 0}, kMarchFirst, "node", "GPU-a"},
                                      {"lab", {"n1", 0}, kMarchFirst + kDay, "node", "GPU-b"}}});
  Step step{
      "lab", 2,  "ada", "n1", "0", kMarchFirst + 3 * kHour, kMarchFirst + 4 * kHour, {0, 1}, "1:0",
      0,     {}, {0},   1,    ""};
  suspects::ClusterReports reports;
  reports["lab"].add(step);
  health::CostCounter counter(history, history.lives().at(0), reports);
  const auto add = [&](uint32_t job, Time start, const char* gpus, const char* state) {
    Run run = make_run(job, start, start + 2 * kHour, gpus);
    run.state = RunState(state);
    counter.add(run);
  };
  add(1, kMarchFirst, "n1:0-3", "FAILED");
  add(2, kMarchFirst + 3 * kHour, "n1:0-1", "COMPLETED");
  add(3, kMarchFirst + 6 * kHour, "n1:0", "CANCELLED");
  add(4, kMarchFirst + 2 * kDay, "n1:0", "FAILED");
  counter.add(step);
  step.failed_gpus = {1};
  counter.add(step);
  const health::Cost cost = counter.finish();
  require_equal(std::vector<size_t>{cost.runs, cost.failed_runs, cost.jobs.size()}, {3, 1, 2});
  require_equal(cost.failed_steps, 1);
  require_near(cost.gpu_seconds / kHour, 4 * 2 + 2 * 1, 1e-9);
}

}  // namespace gpuidx::test
