#include "cli/report/calendar.h"

#include <array>
#include <ctime>

#include "analysis/allocation_time.h"
#include "base/error.h"
#include "base/local_time.h"

namespace gpuidx::cli {

std::vector<Time> calendar_edges(Window window, const std::set<CalendarUnit>& units) {
  std::vector<Time> edges{window.from};
  for (int days = 1; !units.empty(); ++days) {
    const Time midnight = local_midnight(window.from, days);
    if (midnight >= window.to) break;
    if (days >= static_cast<int>(kMaxPeriods)) {
      fail("a report by day, week or month spans {} days at most; give -S and -E", kMaxPeriods);
    }
    const auto begins = [&](CalendarUnit unit) {
      return calendar_label(midnight, unit) != calendar_label(edges.back(), unit);
    };
    if (std::any_of(units.begin(), units.end(), begins)) edges.push_back(midnight);
  }
  edges.push_back(window.to);
  return edges;
}

std::string calendar_label(Time time, CalendarUnit unit) {
  constexpr std::array kForms = {"%F", "%G-W%V", "%Y-%m"};
  return format_local(time, kForms.at(static_cast<size_t>(unit)));
}

}  // namespace gpuidx::cli
