#include "base/local_time.h"

#include "support/check.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

void use_berlin_time() {
  setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
  unsetenv("SLURM_TIME_FORMAT");
  tzset();
}

std::string as_utc(const char* text) { return format_utc(parse_local_time(text, kMarchFirst)); }

}  // namespace

Test(local_time, a_month_that_is_still_ahead_is_last_years, .init = use_berlin_time) {
  require_equal(as_utc("12/24"), "2025-12-23T23:00:00");
  require_equal(as_utc("0331-12:00"), "2026-03-31T10:00:00");
  require_equal(as_utc("12/24/26"), "2026-12-23T23:00:00");
  require_equal(as_utc("tomorrow elevenses"), "2026-03-02T10:00:00");
  require_equal(parse_local_time("1970-01-01"), 0);
}

Test(local_time, refuses_what_is_no_time, .init = use_berlin_time) {
  for (const char* text :
       {"yesterday", "now-2x", "now-1month", "3pm", "2026-12-24T13", "1772323200",
        "2026-03-02T03:14Z", "2026-03-02T03:14+01:00", "2026-02-31", "13/01", "25:00", "03/02/2026",
        "now-", "uts", "now-4000000000weeks", ""}) {
    require_error([&] { parse_local_time(text); }, fmt::format("'{}' is not a time", text));
  }
}

Test(local_time, prints_as_sacct_does, .init = use_berlin_time) {
  require_equal(format_local_time(kMarchFirst), "2026-03-01T01:00:00");
  require_equal(format_local_time(0), "Unknown");
  setenv("SLURM_TIME_FORMAT", "relative", 1);
  require_equal(format_local_time(kMarchFirst - kDay, kMarchFirst), "Ystday 01:00");
  setenv("SLURM_TIME_FORMAT", "%s", 1);
  require_equal(format_local_time(kMarchFirst), "1772323200");
  require_equal(format_duration(3599), "00:59:59");
  require_equal(
      Strings{format_length(0), format_length(75), format_length(11520), format_length(172860)},
      {"0s", "1m 15s", "3h 12m", "2d"});
  for (const char* text : {"now-3d", "3d", "3days", "72h", "now-4320min"})
    require_equal(parse_local_time(text, 1772323200), 1772323200 - 259200);
  require_error([] { parse_local_time("3months"); }, "is not a time");
  require_equal(format_duration(90061), "1-01:01:01");
}

Test(local_time, the_day_that_summer_time_starts_has_23_hours, .init = use_berlin_time) {
  const Time noon = parse_local_time("2026-03-29T12:00");
  require_equal(local_midnight(noon, 1) - local_midnight(noon), 23 * kHour);
}

// Cuba moves its clocks at midnight: on March 8 to 01:00, and on November 1 from 01:00 back to it.
Test(local_time, a_day_starts_at_its_first_moment_where_clocks_move_at_midnight) {
  setenv("TZ", "CST5CDT,M3.2.0/0,M11.1.0/1", 1);
  tzset();
  for (const char* asked_before : {"2026-01-15", "2026-07-15"}) {  // mktime remembers the last
    parse_local_time(asked_before);
    require_equal(as_utc("2026-11-01"), "2026-11-01T04:00:00");
    parse_local_time(asked_before);
    require_equal(as_utc("2026-03-08"), "2026-03-08T05:00:00");
  }
  const Time noon = parse_local_time("2026-11-01T12:00");
  require_equal(format_utc(noon), "2026-11-01T17:00:00");
  require_equal(format_utc(local_midnight(noon)), "2026-11-01T04:00:00");
  require_equal(format_utc(local_midnight(noon, 1)), "2026-11-02T05:00:00");
}

Test(local_time, lengths_read_as_people_and_sbatch_write_them) {
  const std::pair<const char*, Time> lengths[] = {
      {"90s", 90},       {"30m", 1800},    {"30min", 1800},     {"2H", 7200},
      {"2hours", 7200},  {"1d", 86400},    {"45", 2700},        {"1:30", 90},
      {"2:00:00", 7200}, {"1-12", 129600}, {"1-0:01:01", 86461}};
  for (const auto& [text, seconds] : lengths) require_equal(parse_duration(text), seconds);
  for (const char* text : {"", "h", "1x", "-1h", "1.5h", "1-", "1:2:3:4", "1h30m"}) {
    require_error([&] { parse_duration(text); }, "not a length of time");
  }
}

}  // namespace gpuidx::test
