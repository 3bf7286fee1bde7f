// What the sender vouches for.

#include <random>

#include "record/delivery_status.h"
#include "support/check.h"

namespace gpuidx::test {

Test(delivery_status, periods_without_recording_are_stored_and_an_older_mark_has_none) {
  DeliveryStatus status;
  status.cluster = "lab";
  status.add_not_recording({86400, 86460});
  status.add_not_recording({60, 120});
  const std::string stored = to_record(status).json;
  require_contains(
      stored, R"("not_recording":[{"@start":"1970-01-01T00:01:00","@end":"1970-01-01T00:02:00"},)"
              R"({"@start":"1970-01-02T00:00:00","@end":"1970-01-02T00:01:00"}])");
  require_equal(to_record(delivery_status_from_json(json::parse(stored))).json, stored);
  require_equal(delivery_status_from_json(json::parse(R"({"cluster":"lab"})")).not_recording.size(),
                0);
}

Test(delivery_status, joining_periods_keeps_them_few_and_in_order_and_forgets_no_second) {
  std::mt19937 random(12);
  DeliveryStatus status;
  std::vector<Window> added;
  for (int i = 0; i < 300; ++i) {
    const auto from = static_cast<Time>(random() % 1000000);
    status.add_not_recording(
        added.emplace_back(Window{from, from + static_cast<Time>(random() % 900)}));
  }
  const std::vector<Window>& kept = status.not_recording;
  require_equal(kept.size(), 64);
  for (size_t i = 1; i < kept.size(); ++i) require(kept[i - 1].to < kept[i].from, "out of order");
  for (const Window& window : added) {
    const auto holds_it = [&](Window each) {
      return each.from <= window.from && window.to <= each.to;
    };
    require(std::any_of(kept.begin(), kept.end(), holds_it),
            fmt::format("{} was forgotten", window.from));
  }
}

}  // namespace gpuidx::test
