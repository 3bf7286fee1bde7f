#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpuidx {

// Seconds since 1970. As in Slurm, 0 means "not set".
using Time = int64_t;

constexpr Time kMinute = 60;
constexpr Time kHour = 60 * kMinute;
constexpr Time kDay = 24 * kHour;
constexpr Time kEndOfTime = 253402300799;  // 9999-12-31T23:59:59

struct Window {
  Time from = 0;
  Time to = kEndOfTime;

  // Edges count, so a run of no length is found too.
  bool touches(Time start, Time end) const { return start <= to && end >= from; }

  Time overlap(Time start, Time end) const {
    return std::max<Time>(0, std::min(end, to) - std::max(start, from));
  }
  void widen(Time start, Time end) { *this = {std::min(from, start), std::max(to, end)}; }
};

// Backwards, so that it is empty until it is widened.
constexpr Window kNoTime{kEndOfTime, 0};

Time now();

// 2026-03-02T03:14:00, the stock plugin's spelling: UTC without a Z.
std::string format_utc(Time time);

constexpr size_t kUtcLength = 19;
std::array<char, kUtcLength + 1> utc_characters(Time time);  // the same, without allocating

// Also takes a fraction of a second, which is dropped, and a Z.
std::optional<Time> parse_utc(std::string_view text);

// 2026.03 or 2026-03, by the separator.
std::string utc_month(Time time, char separator);

}  // namespace gpuidx
