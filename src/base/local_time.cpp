#include "base/local_time.h"

#include <array>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <ctime>

#include "base/error.h"
#include "base/text.h"

namespace gpuidx {
namespace {

constexpr std::pair<std::string_view, Time> kUnits[] = {
    {"", 1},         {"second", 1}, {"minute", kMinute},
    {"hour", kHour}, {"day", kDay}, {"week", 7 * kDay}};

constexpr std::pair<std::string_view, const char*> kNamedTimes[] = {{"midnight", "00:00"},
                                                                    {"elevenses", "11:00"},
                                                                    {"noon", "12:00"},
                                                                    {"fika", "15:00"},
                                                                    {"teatime", "16:00"}};

constexpr int kNoYear = -1900;

// Longer forms first, since a shorter one would match their beginning.
constexpr const char* kDateForms[] = {"%m/%d/%y", "%m.%d.%y", "%m/%d", "%m.%d"};
constexpr const char* kClockForms[] = {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"};

std::tm local_parts(Time time) {
  const std::time_t seconds = time;
  std::tm parts{};
  localtime_r(&seconds, &parts);
  return parts;
}

// A time that the clocks show twice is its first occurrence, and one that they skip is read as if
// they had not moved yet. mktime leaves both open.
Time from_local_parts(std::tm& parts) {
  tzset();
  const Time shown = timegm(&parts);
  const std::vector<Time> moments = local_moments(shown);
  return moments.empty() ? shown - local_parts(shown - kDay).tm_gmtoff : moments[0];
}

// If the text starts with the form, takes that off and sets the parts that the form has.
bool take(std::string& text, const char* form, std::tm& parts) {
  std::tm read = parts;
  const char* end = strptime(text.c_str(), form, &read);
  if (end == nullptr) return false;
  text.erase(0, end - text.c_str());
  parts = read;
  return true;
}

bool take_date(std::string& text, std::tm& parts) {
  const size_t digits = std::min(text.size(), text.find_first_not_of("0123456789"));
  if (digits == 4 && take(text, "%Y-%m-%d", parts)) return true;
  if (digits == 4 && text.size() <= 7 && take(text, "%Y-%m", parts)) {
    parts.tm_mday = 1;
    return true;
  }
  if (digits == 4 || digits == 6) return take(text, digits == 4 ? "%m%d" : "%m%d%y", parts);
  return std::any_of(std::begin(kDateForms), std::end(kDateForms),
                     [&](const char* form) { return take(text, form, parts); });
}

std::optional<Time> parse_offset(std::string_view text) {
  if (text.empty()) return 0;
  if (text[0] != '+' && text[0] != '-') return std::nullopt;
  const size_t cut = std::min(text.size(), text.find_first_not_of("0123456789", 1));
  const auto count = to_uint32(text.substr(1, cut - 1));
  const std::string_view unit = trim(text.substr(cut));
  for (const auto& [name, seconds] : kUnits) {
    if (count && starts_with(std::string(name) + "s", unit)) {
      return (text[0] == '-' ? -seconds : seconds) * *count;
    }
  }
  return std::nullopt;
}

bool take_word(std::string& text, std::string_view word) {
  if (!starts_with(text, word)) return false;
  text.erase(0, word.size());
  return true;
}

bool take_day(std::string& text, Time current, std::tm& parts) {
  std::tm day = local_parts(current);
  if (take_word(text, "tomorrow")) {
    day = local_parts(local_midnight(current, 1));
  } else if (!take_word(text, "today")) {
    const std::tm today = day;
    day.tm_year = kNoYear;
    if (!take_date(text, day)) return false;
    // As in sacct, a month that is still ahead is last year's.
    if (day.tm_year == kNoYear) day.tm_year = today.tm_year - (day.tm_mon > today.tm_mon ? 1 : 0);
  }
  parts.tm_year = day.tm_year;
  parts.tm_mon = day.tm_mon;
  parts.tm_mday = day.tm_mday;
  return true;
}

bool take_clock(std::string& text, std::tm& parts) {
  for (const auto& [name, clock] : kNamedTimes) {
    if (take_word(text, name)) text.insert(0, clock);
  }
  return std::any_of(std::begin(kClockForms), std::end(kClockForms),
                     [&](const char* form) { return take(text, form, parts); });
}

// A day, a time of day, or both in either order.
std::optional<Time> parse_calendar(std::string text, Time current) {
  std::tm parts = local_parts(current);
  parts.tm_hour = parts.tm_min = parts.tm_sec = 0;
  const bool day_is_first = take_day(text, current, parts);
  if (!day_is_first && !take_clock(text, parts)) return std::nullopt;
  const bool is_joined = day_is_first && starts_with(text, "t") && text != "teatime";
  if (text.size() > 1 && (is_joined || text[0] == ' ' || text[0] == '-')) text.erase(0, 1);
  if (day_is_first) {
    take_clock(text, parts);
  } else {
    take_day(text, current, parts);
  }
  const int day = parts.tm_mday;
  const Time time = from_local_parts(parts);
  if (!text.empty() || parts.tm_mday != day) return std::nullopt;
  return time;
}

const char* relative_form(Time time, Time current) {
  const long days =
      std::lround(static_cast<double>(local_midnight(time) - local_midnight(current)) / kDay);
  if (days == 0) return "%H:%M:%S";
  if (days == -1) return "Ystday %H:%M";
  if (days == 1) return "Tomorr %H:%M";
  if (std::abs(days) > 365) return "%-d %b %Y";
  return days > 1 && days < 7 ? "%a %H:%M" : "%-d %b %H:%M";
}

}  // namespace

std::vector<Time> local_moments(Time shown) {
  std::vector<Time> moments;
  for (const Time nearby : {shown - kDay, shown + kDay}) {
    const Time moment = shown - local_parts(nearby).tm_gmtoff;
    if (moment + local_parts(moment).tm_gmtoff == shown && !contains(moments, moment))
      moments.push_back(moment);
  }
  return moments;
}

Time parse_local_time(std::string_view text, Time current) {
  const std::string word = lower(trim(text));
  std::optional<Time> time;
  if (starts_with(word, "uts")) {
    time = to_integer(word.substr(3));
  } else if (starts_with(word, "now")) {
    if (const auto offset = parse_offset(word.substr(3))) time = current + *offset;
  } else if (!word.empty()) {
    time = parse_calendar(word, current);
    const bool has_unit = std::isalpha(static_cast<unsigned char>(word.back())) != 0;
    if (const auto ago = parse_offset("-" + word); ago && has_unit) time = current + *ago;
  }
  // Midnight on 1970-01-01 is before 1970 east of Greenwich, and means "from the beginning".
  if (!time || *time < -kDay || *time > kEndOfTime) {
    fail("'{:.80}' is not a time; write 2026-03-02T03:14, 03/02, 14:30, today, now-7days or 7d",
         text);
  }
  return std::max<Time>(*time, 0);
}

std::string format_local_time(Time time, Time current) {
  if (time == 0) return "Unknown";
  const char* form = std::getenv("SLURM_TIME_FORMAT");
  if (form != nullptr && std::string_view(form) == "relative") form = relative_form(time, current);
  if (form == nullptr || !contains(std::string_view(form), '%')) form = "%FT%T";
  return format_local(time, form);
}

std::string format_local(Time time, const char* form) {
  const std::tm parts = local_parts(time);
  std::array<char, 256> text{};
  return {text.data(), std::strftime(text.data(), text.size(), form, &parts)};
}

std::string format_duration(Time seconds) {
  const std::string clock = fmt::format("{:02}:{:02}:{:02}", seconds % kDay / kHour,
                                        seconds % kHour / kMinute, seconds % kMinute);
  return seconds < kDay ? clock : fmt::format("{}-{}", seconds / kDay, clock);
}

std::string format_length(Time seconds) {
  constexpr std::pair<Time, char> kLetters[] = {
      {kDay, 'd'}, {kHour, 'h'}, {kMinute, 'm'}, {1, 's'}};
  for (const auto* unit = kLetters; unit->first > 1; ++unit) {
    if (seconds < unit->first) continue;
    const Time rest = seconds % unit->first / unit[1].first;
    return with_thousands(std::to_string(seconds / unit->first)) + unit->second +
           (rest > 0 ? fmt::format(" {}{}", rest, unit[1].second) : "");
  }
  return fmt::format("{}s", seconds);
}

Time parse_duration(std::string_view text) {
  const std::string lowered = lower(text);
  const size_t digits = std::min(lowered.size(), lowered.find_first_not_of("0123456789"));
  const auto count = to_uint32(lowered.substr(0, digits));
  const std::string unit = digits == lowered.size() ? "m" : lowered.substr(digits);
  const auto require = [&](bool is_sound) {
    if (!is_sound) fail("'{:.40}' is not a length of time like 90s, 30m, 2h or 1-12:00", text);
  };
  require(count.has_value());
  for (const auto& [name, seconds] : kUnits) {
    if (!name.empty() && starts_with(std::string(name) + "s", unit))
      return count.value_or(0) * seconds;
  }
  // D-H, D-H:M, D-H:M:S, M:S or H:M:S
  const bool has_days = unit[0] == '-';
  const auto parts = split(std::string_view(lowered).substr(has_days ? digits + 1 : 0), ':');
  require(!parts.empty() && parts.size() <= 3);
  Time length = has_days ? count.value_or(0) * kDay : 0;
  Time scale = has_days || parts.size() == 3 ? kHour : kMinute;
  for (const std::string_view part : parts) {
    require(to_uint32(part).has_value());
    length += to_uint32(part).value_or(0) * std::exchange(scale, scale / 60);
  }
  return length;
}

Time local_midnight(Time time, int days) {
  std::tm parts = local_parts(time);
  parts.tm_mday += days;
  parts.tm_hour = parts.tm_min = parts.tm_sec = 0;
  return from_local_parts(parts);
}

}  // namespace gpuidx
