#include "record/utc.h"

#include <fmt/core.h>

#include <ctime>

#include "record/text.h"

namespace gpuidx {
namespace {

std::tm broken_down(Time time) {
  const std::time_t seconds = std::clamp<Time>(time, 0, kEndOfTime);
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  return parts;
}

}  // namespace

Time now() { return std::time(nullptr); }

std::string format_utc(Time time) {
  const std::tm t = broken_down(time);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}", t.tm_year + 1900, t.tm_mon + 1,
                     t.tm_mday, t.tm_hour, t.tm_min, t.tm_sec);
}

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
  const std::tm t = broken_down(time);
  return fmt::format("{:04}{}{:02}", t.tm_year + 1900, separator, t.tm_mon + 1);
}

}  // namespace gpuidx
