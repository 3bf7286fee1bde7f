#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/utc.h"

namespace gpuidx {

// Reads a time as sacct does, in the local zone; also now-3d, and 3d for the same. Unlike sacct, it
// refuses days that do not exist. Throws Error.
Time parse_local_time(std::string_view text, Time current = now());

// Those at which the local clock shows this time, which counts as if the zone were UTC. Ascending.
std::vector<Time> local_moments(Time shown);

// strftime, in the local zone.
std::string format_local(Time time, const char* form);

// As sacct prints it, following SLURM_TIME_FORMAT. A time of 0 is "Unknown".
std::string format_local_time(Time time, Time current = now());

// [D-]HH:MM:SS
std::string format_duration(Time seconds);

// For people, in its two largest units: 3h 12m, 2d, 45s.
std::string format_length(Time seconds);

// 90s, 30m, 2h, 1d, also spelled out, or as sbatch's --time: a bare number is minutes. Throws
// Error.
Time parse_duration(std::string_view text);

// The local midnight `days` days after the one that began the day of `time`.
Time local_midnight(Time time, int days = 0);

}  // namespace gpuidx
