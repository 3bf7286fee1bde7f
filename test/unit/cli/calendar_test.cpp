#include "cli/report/columns.h"

#include <cstdlib>
#include <ctime>

#include "base/local_time.h"
#include "support/check.h"

namespace gpuidx::test {
namespace {

Strings edges_in_berlin(const char* from, const char* to, const std::vector<const char*>& units) {
  setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
  tzset();
  Strings edges;
  for (const Time edge : cli::calendar_edges({*parse_utc(from), *parse_utc(to)}, units)) {
    edges.push_back(format_utc(edge));
  }
  return edges;
}

}  // namespace

Test(calendar, a_day_has_23_hours_when_clocks_go_forward) {
  require_equal(
      edges_in_berlin("2026-03-28T12:00:00", "2026-03-30T22:00:00", {"%F"}),
      {"2026-03-28T12:00:00", "2026-03-28T23:00:00", "2026-03-29T22:00:00", "2026-03-30T22:00:00"});
}

Test(calendar, weeks_begin_on_monday_and_are_cut_by_months) {
  require_equal(edges_in_berlin("2026-12-27T12:00:00", "2027-01-05T12:00:00", {"%G-W%V", "%Y-%m"}),
                {"2026-12-27T12:00:00", "2026-12-27T23:00:00", "2026-12-31T23:00:00",
                 "2027-01-03T23:00:00", "2027-01-05T12:00:00"});
}

Test(calendar, refuses_a_window_without_end) {
  require_error([] { cli::calendar_edges({0, kEndOfTime}, {"%F"}); }, "30000 days");
}

Test(calendar, periods_and_those_before_them) {
  setenv("TZ", "Europe/Berlin", 1);
  tzset();
  const Time current = parse_local_time("2026-03-31T12:00");
  const auto days = [](const Window& window) {
    return format_local(window.from, "%F %H") + " to " + format_local(window.to, "%F %H");
  };
  const Strings cases[] = {
      {"Last-Month", "2026-02-01 00 to 2026-03-01 00", "2026-01-01 00 to 2026-02-01 00"},
      {"this-month", "2026-03-01 00 to 2026-03-31 12", "2026-02-01 00 to 2026-03-01 00"},
      {"last week", "2026-03-23 00 to 2026-03-30 00", "2026-03-16 00 to 2026-03-23 00"},
      {"last-quarter", "2025-10-01 00 to 2026-01-01 00", "2025-07-01 00 to 2025-10-01 00"},
      {"yesterday", "2026-03-30 00 to 2026-03-31 00", "2026-03-29 00 to 2026-03-30 00"},
      {"2025-12", "2025-12-01 00 to 2026-01-01 00", "2025-11-01 00 to 2025-12-01 00"},
      {"2025", "2025-01-01 00 to 2026-01-01 00", "2024-01-01 00 to 2025-01-01 00"}};
  for (const Strings& each : cases) {
    require_equal(days(cli::parse_period(each[0], current)), each[1]);
    require_equal(days(cli::period_before(cli::parse_period(each[0], current))), each[2]);
  }
  require_error([&] { cli::parse_period("2026-04", current); }, "future");
  require_error([&] { cli::parse_period("march", current); }, "--period takes");
}

}  // namespace gpuidx::test
