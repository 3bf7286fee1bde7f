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

// 2026-03-02, 2026-W10 or 2026-03.
std::string calendar_label(Time time, CalendarUnit unit);

}  // namespace gpuidx::cli
