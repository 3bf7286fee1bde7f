#include "query/delivery_health.h"

#include "support/check.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

constexpr Time kJudgedAt = kMarchFirst;
constexpr uint64_t kGibibyte = uint64_t{1} << 30;

Health judged(const std::function<void(DeliveryStatus&)>& change) {
  Health health;
  health.sender.cluster = "lab";
  health.sender.seen = kJudgedAt;
  change(health.sender);
  judge(health, {}, kJudgedAt);
  return health;
}

}  // namespace

Test(delivery_health, the_level_rises_with_the_wait_of_the_oldest_record) {
  const auto after = [](Time wait) {
    return judged([&](DeliveryStatus& sender) {
             sender.backlog = 1;
             sender.oldest_waiting = kJudgedAt - wait;
           })
        .level;
  };
  require_equal(after(299), Level::kOk);
  require_equal(after(300), Level::kWarning);
  require_equal(after(3600), Level::kCritical);
}

Test(delivery_health, silence_is_critical_after_two_minutes_and_a_loss_for_a_day) {
  require_equal(judged([](auto& sender) { sender.seen -= 120; }).level, Level::kOk);
  require_equal(judged([](auto& sender) { sender.seen -= 121; }).level, Level::kCritical);
  const auto after_loss = [](Time ago) {
    return judged([&](DeliveryStatus& sender) {
             sender.dropped = 1;
             sender.last_dropped = kJudgedAt - ago;
           })
        .level;
  };
  require_equal(after_loss(kDay - 1), Level::kCritical);
  require_equal(after_loss(kDay), Level::kOk);
}

Test(delivery_health, room_is_low_at_a_tenth_of_a_small_disk_and_at_four_gibibytes_of_a_large_one) {
  const auto with_room = [](uint64_t room, uint64_t disk) {
    return judged([&](DeliveryStatus& sender) { sender.store_room = {room, disk}; });
  };
  require_equal(with_room(0, 0).level, Level::kOk);
  require_equal(with_room(kGibibyte, 10 * kGibibyte).level, Level::kOk);
  require_contains(with_room(kGibibyte / 2, 10 * kGibibyte).problems.at(0), "only 512.0 MiB more");
  require_equal(with_room(4 * kGibibyte, 1000 * kGibibyte).level, Level::kOk);
  require_equal(with_room(3 * kGibibyte, 1000 * kGibibyte).level, Level::kWarning);
  require_equal(with_room(100, kGibibyte).level, Level::kCritical);
  const Health no_spool = judged([](auto& sender) { sender.spool_room = {0, kGibibyte}; });
  require_contains(no_spool.problems.at(0), "new records are lost");
}

Test(delivery_health, critical_outranks_unknown_and_all_problems_are_told) {
  Health health = judged([](DeliveryStatus& sender) {
    sender.seen -= kHour;
    sender.set_aside = 2;
  });
  health.add_problem(Level::kUnknown, "unclear");
  require_equal(health.level, Level::kCritical);
  require_equal(health.problems.size(), 3);
  const std::string gauges = health_to_prometheus({health}, kJudgedAt);
  require_contains(gauges, "gpuidx_status{cluster=\"lab\"} 2\n");
  require_contains(gauges, "gpuidx_set_aside_records{cluster=\"lab\"} 2\n");
  require_contains(gauges, "gpuidx_mark_age_seconds{cluster=\"lab\"} 3600\n");
}

}  // namespace gpuidx::test
