#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/utc.h"

namespace gpuidx::cli {

// Local days, ISO weeks, which begin on Monday, and months.
enum class CalendarUnit { kDay, kWeek, kMonth };

// The window's ends, and between them every start of one of the units. Throws Error past
// kMaxPeriods.
std::vector<Time> calendar_edges(Window window, const std::set<CalendarUnit>& units);

// last-month, this-week, yesterday and the like, 2026-11 or 2026, up to `current` at most. Throws
// Error.
Window parse_period(std::string_view text, Time current);

// As many months before if it starts a month and spans whole ones, or the same days of the month
// before if it is over a week of its first. Else as many days, or the same length.
Window period_before(const Window& window);

// 2026-03-02, 2026-W10 or 2026-03.
std::string calendar_label(Time time, CalendarUnit unit);

}  // namespace gpuidx::cli
