#include "node/health_watch.h"

#include <random>

#include "analysis/health/advice.h"
#include "analysis/health/findings.h"
#include "support/check.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

// One card behind n1:0, and all that was sent of it.
struct WatchedCard {
  node::HealthWatch watch{{"lab", "n1", 0, kMinute, kMarchFirst - kDay}};
  node::Round round{kMarchFirst,
                    {{node::Identity{"GPU-a", "", {}}, node::Reading(), {}, ""}},
                    {{0, "/dev/nvidia0", false, ""}},
                    {},
                    {}};
  std::vector<HealthEvent> sent;

  node::Observation& card() { return round.cards[0]; }

  void pass(Time seconds) {
    for (; seconds > 0; --seconds, ++round.time) {
      for (const HealthEvent& event : watch.advance(round)) sent.push_back(event);
    }
  }

  Strings events() const {
    Strings names;
    for (const HealthEvent& event : sent)
      names.push_back(fmt::format("{} {}", event.time - kMarchFirst, event.event));
    return names;
  }

  std::string_view action(bool with_events) const {
    health::Records records{
        {}, with_events ? sent : std::vector<HealthEvent>(), {watch.report()}, {}};
    return action_name(health::assess(records, round.time).at(0).action);
  }
};

}  // namespace

Test(health_watch, an_hour_of_a_thousand_xids_a_second_is_a_few_records_that_count_all) {
  WatchedCard watched;
  watched.card().xids.assign(1000, 31);
  watched.pass(kHour);
  for (const HealthEvent& event : watched.watch.finish()) watched.sent.push_back(event);
  int64_t count = 0;
  for (const HealthEvent& event : watched.sent) count += event.count.value_or(1);
  require_equal(count, 3'600'000);
  require_equal(watched.sent.size(), 7);
  require_equal(watched.sent[0].time, kMarchFirst);
}

Test(health_watch, a_card_that_misses_a_round_is_not_lost_and_one_that_is_lost_may_recover) {
  WatchedCard watched;
  watched.pass(10);
  watched.card().reading.reset();
  watched.pass(3);
  require_equal(watched.action(true), "none");
  watched.pass(7);
  require_equal(watched.action(true), "unknown");
  watched.pass(30);
  require_equal(watched.action(true), "reboot");
  watched.card().reading.emplace();
  watched.pass(1);
  require_equal(watched.events(), {"40 lost", "50 recovered", "50 was_lost"});
  require_equal(health::meaning_of(watched.sent.back()).text, "did not answer for a while (40s)");
  for (const bool with_events : {true, false}) require_equal(watched.action(with_events), "watch");
  watched.round.time += kDay;
  watched.pass(1);
  require_equal(watched.action(true), "none");
}

Test(health_watch, a_card_that_fell_off_the_bus_needs_its_reboot_though_it_answers_again) {
  WatchedCard watched;
  watched.card() = {watched.card().identity, std::nullopt, {79}, "card lost", true};
  watched.pass(1);
  watched.card() = {watched.card().identity, node::Reading(), {}, ""};
  watched.pass(kMinute);
  for (const bool with_events : {true, false}) require_equal(watched.action(with_events), "reboot");
}

Test(health_watch, a_link_is_judged_under_load) {
  WatchedCard watched;
  watched.card().checks["link_degraded"] = node::check_of_link(4, 16);
  watched.card().reading = node::Reading{0, {}, {}, {}, {}};
  watched.pass(kMinute);
  require_equal(watched.action(true), "none");
  watched.card().reading = node::Reading{90, {}, {}, {}, {}};
  watched.pass(2);
  require_contains(health::meaning_of(watched.sent.at(0)).text, "(x4 of x16)");
  watched.card().reading = node::Reading{0, {}, {}, {}, {}};
  watched.pass(kMinute);
  require_equal(watched.action(true), "watch");
}

Test(health_watch, a_slowdown_and_growing_nvlink_errors_are_judged_over_minutes) {
  for (const std::string event : {"slowdown", "nvlink_errors"}) {
    WatchedCard watched;
    int64_t errors = 5000;
    // A check a minute, with an x where it shows trouble.
    const auto after = [&](std::string_view minutes) {
      for (const char minute : minutes) {
        const int64_t shown = minute == 'x' ? 1 : 0;
        watched.card().checks[event] =
            event == "slowdown" ? node::Check(shown, "heat") : errors += shown;
        watched.pass(1);
        watched.round.time += kMinute - 1;
      }
      return std::string(watched.action(true));
    };
    require_equal(after("x...x.....x...xx.........."), "none");
    require_equal(after("xx.x"), "none");
    require_equal(after("x"), "watch");
    require_equal(watched.sent.at(0).detail, event == "slowdown" ? "heat" : "");
    require_equal(after("..."), "watch");
    require_equal(after("."), "none");
  }
}

Test(health_watch, an_nvlink_is_down_only_if_it_has_been_up) {
  WatchedCard watched;
  for (const auto& [links, action] : {std::pair(12, "none"), {11, "watch"}, {12, "none"}}) {
    watched.card().checks["nvlink_down"] = links;
    watched.pass(1);
    require_equal(watched.action(true), action);
  }
  require_equal(watched.sent.at(0).detail, "11 of 12 are up");
}

Test(health_watch, a_fatal_nvlink_error_is_not_undone_by_a_harmless_one) {
  WatchedCard watched;
  for (const auto& [detail, action] :
       {std::pair("not fatal", "watch"), {"fatal", "reset"}, {"not fatal", "reset"}}) {
    watched.card().xids = {149};
    watched.card().logged = {{"", 149, 0, {}, detail}};
    watched.round.time += kHour;
    watched.pass(1);
    for (const bool with_events : {true, false}) require_equal(watched.action(with_events), action);
  }
}

Test(health_watch, an_xid_stands_until_the_card_is_reset) {
  WatchedCard watched;
  watched.card().reading = node::Reading{0, {}, {}, 5000, {}};
  watched.card().xids = {48};
  watched.pass(1);
  watched.card().xids.clear();
  watched.round.time += 7 * kDay;
  watched.pass(1);
  require_equal(watched.action(true), "reset");
  watched.card().reading = node::Reading{0, {}, {}, 3, {}};
  watched.pass(1);
  require_equal(watched.action(true), "none");
}

Test(health_watch, a_card_takes_its_open_xid_to_another_index) {
  WatchedCard watched;
  watched.card().reading = node::Reading{0, {}, {}, 5000, {}};
  watched.round.cards.push_back({node::Identity{"GPU-b", "", {}}, node::Reading(), {}, ""});
  watched.round.placements.insert(watched.round.placements.begin(), {1, "/dev/nvidia1", false, ""});
  watched.card().xids = {48};
  watched.pass(1);
  watched.card().xids.clear();
  watched.round.placements.erase(watched.round.placements.begin());
  watched.pass(1);
  require_equal(watched.watch.report().open.at(0).gpu.label(), "n1:0");
  require_equal(watched.action(false), "reset");
  watched.card().reading = node::Reading{0, {}, {}, 3, {}};
  watched.pass(1);
  require_equal(watched.events(), {"0 xid", "2 recovered"});
}

Test(health_watch, a_flapping_card_is_bounded_and_the_store_agrees_with_the_node) {
  std::mt19937 dice(7);
  WatchedCard watched;
  for (int minute = 0; minute < 600; ++minute) {
    for (const char* state : {"slowdown", "link_degraded", "row_remap_pending"})
      watched.card().checks[state] = static_cast<int64_t>(dice() % 2);
    watched.pass(1);
    watched.round.time += kMinute - 1;
    require_equal(watched.action(true), watched.action(false));
    if (watched.card().checks["row_remap_pending"].level != 0)
      require_equal(watched.action(true), "reset");
  }
  // For each state, ten recoveries and one in ten minutes, and a start before each.
  require(watched.sent.size() <= 3 * (2 * (10 + 60) + 1), show(watched.sent.size()));
}

}  // namespace gpuidx::test
