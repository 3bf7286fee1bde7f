#pragma once

#include <string_view>
#include <vector>

#include "base/utc.h"

namespace gpuidx::cli {

// The window's ends, and between them every local midnight at which the text of one of these forms
// of strftime changes. Throws Error past kMaxPeriods.
std::vector<Time> calendar_edges(Window window, const std::vector<const char*>& forms);

// last-month, this-week, yesterday and the like, 2026-11 or 2026, up to `current` at most. Throws
// Error.
Window parse_period(std::string_view text, Time current);

// As many months before if it starts a month and spans whole ones, or the same days of the month
// before if it is over a week of its first. Else as many days, or the same length.
Window period_before(const Window& window);

}  // namespace gpuidx::cli
