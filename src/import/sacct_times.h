#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/utc.h"

namespace gpuidx {

// The moments that a cell can mean, ascending: none for "Unknown", and two in the hour that the
// end of summer time repeats. Throws Error for a time without seconds or with an unclear date.
std::vector<Time> sacct_moments(std::string_view cell);

// [D-]HH:MM:SS
std::optional<Time> sacct_duration(std::string_view cell);

}  // namespace gpuidx
