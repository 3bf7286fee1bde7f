#include "base/utc.h"

#include <ctime>

#include "base/text.h"

namespace gpuidx {
namespace {

constexpr bool is_leap(int year) { return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0); }

constexpr Time days_before(int year) {
  const int past = year - 1;
  constexpr int kLeapDaysBefore1970 = 477;
  return Time{365} * (year - 1970) + past / 4 - past / 100 + past / 400 - kLeapDaysBefore1970;
}

void put_two_digits(std::array<char, kUtcLength + 1>& text, size_t at, Time number) {
  text[at] = static_cast<char>('0' + number / 10);
  text[at + 1] = static_cast<char>('0' + number % 10);
}

}  // namespace

[[gnu::hot]] Time now() { return std::time(nullptr); }

// By hand for the scheduler's hook: gmtime_r takes a lock of the whole process, and its first
// call reads the time zone's file.
[[gnu::hot]] std::array<char, kUtcLength + 1> utc_characters(Time time) {
  time = std::clamp<Time>(time, 0, kEndOfTime);
  Time day = time / kDay;
  int year = 1970 + static_cast<int>(day / 365);
  while (days_before(year) > day) --year;
  day -= days_before(year);
  const int lengths[] = {31, is_leap(year) ? 29 : 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  int month = 0;
  while (day >= lengths[month]) day -= lengths[month++];

  std::array<char, kUtcLength + 1> text{"YYYY-MM-DDThh:mm:ss"};
  put_two_digits(text, 0, year / 100);
  put_two_digits(text, 2, year % 100);
  put_two_digits(text, 5, month + 1);
  put_two_digits(text, 8, day + 1);
  put_two_digits(text, 11, time % kDay / kHour);
  put_two_digits(text, 14, time % kHour / kMinute);
  put_two_digits(text, 17, time % kMinute);
  return text;
}

std::string format_utc(Time time) { return utc_characters(time).data(); }

std::optional<Time> parse_utc(std::string_view text) {
  const std::string terminated(text);
  std::tm parts{};
  const char* end = strptime(terminated.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (end == nullptr) return std::nullopt;
  std::string_view rest = text.substr(end - terminated.c_str());
  if (ends_with(rest, "Z")) rest.remove_suffix(1);
  if (!rest.empty() && (rest[0] != '.' || !to_uint32(rest.substr(1)))) return std::nullopt;
  const int day = parts.tm_mday;
  const Time time = timegm(&parts);
  // timegm moves February 31 into March.
  if (time < 0 || parts.tm_mday != day) return std::nullopt;
  return time;
}

std::string utc_month(Time time, char separator) {
  return format_utc(time).substr(0, 7).replace(4, 1, 1, separator);
}

}  // namespace gpuidx
