#include "cli/report/calendar.h"

#include <cstdlib>
#include <ctime>

#include "support/check.h"

namespace gpuidx::test {
namespace {

using cli::CalendarUnit;

Strings edges_in_berlin(const char* from, const char* to, const std::set<CalendarUnit>& units) {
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
      edges_in_berlin("2026-03-28T12:00:00", "2026-03-30T22:00:00", {CalendarUnit::kDay}),
      {"2026-03-28T12:00:00", "2026-03-28T23:00:00", "2026-03-29T22:00:00", "2026-03-30T22:00:00"});
}

Test(calendar, weeks_begin_on_monday_and_are_cut_by_months) {
  require_equal(edges_in_berlin("2026-12-27T12:00:00", "2027-01-05T12:00:00",
                                {CalendarUnit::kWeek, CalendarUnit::kMonth}),
                {"2026-12-27T12:00:00", "2026-12-27T23:00:00", "2026-12-31T23:00:00",
                 "2027-01-03T23:00:00", "2027-01-05T12:00:00"});
  const Time new_year = *parse_utc("2026-12-31T23:00:00");
  require_equal(cli::calendar_label(new_year, CalendarUnit::kWeek), "2026-W53");
  require_equal(cli::calendar_label(new_year, CalendarUnit::kMonth), "2027-01");
}

Test(calendar, refuses_a_window_without_end) {
  require_error([] { cli::calendar_edges({0, kEndOfTime}, {CalendarUnit::kDay}); }, "30000 days");
}

}  // namespace gpuidx::test
