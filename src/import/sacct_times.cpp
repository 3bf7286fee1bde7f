#include <ctime>

#include "base/error.h"
#include "base/local_time.h"
#include "import/sacct_row.h"

namespace gpuidx {
namespace {

constexpr Time kYear2000 = 946684800;

// 03/02/2026 is not among them: it is March in some countries and February in others.
constexpr const char* kSacctDateForms[] = {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y",
                                           "%d %b %Y"};
constexpr std::string_view kBeforeTimeOfDay = "T -_";

std::optional<std::vector<Time>> moments_in_form(const std::string& text, const char* form) {
  std::tm parts{};
  const char* end = strptime(text.c_str(), form, &parts);
  if (end == nullptr || !contains(kBeforeTimeOfDay, *end)) return std::nullopt;
  end = strptime(end + 1, "%H:%M:%S", &parts);
  if (end == nullptr || end[-2] == ':') return std::nullopt;  // or it was cut inside the seconds
  std::string_view rest = std::string_view(text).substr(end - text.c_str());
  if (starts_with(rest, ".")) {
    rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of('0', 1)));
  }
  std::tm zone{};
  if (!rest.empty() && strptime(rest.data(), "%z", &zone) != text.c_str() + text.size()) {
    return std::nullopt;
  }
  const int day = parts.tm_mday;
  const Time wall = timegm(&parts);
  if (parts.tm_mday != day || wall < kYear2000 || wall > kEndOfTime - kDay) return std::nullopt;
  return rest.empty() ? local_moments(wall) : std::vector<Time>{wall - zone.tm_gmtoff};
}

}  // namespace

std::vector<Time> sacct_moments(std::string_view cell) {
  const std::string text = upper(cell);
  if (text.empty() || text == "UNKNOWN" || text == "NONE") return {};
  if (const auto seconds = to_uint32(text); seconds >= kYear2000) return {*seconds};
  for (const char* form : kSacctDateForms) {
    const auto moments = moments_in_form(text, form);
    if (moments && moments->empty()) {
      fail("{} does not exist in this time zone; set TZ to the one that sacct ran in", cell);
    }
    if (moments) return *moments;
  }
  fail("'{:.40}' is not a time like 2026-03-02T03:14:15, with the year first and with seconds",
       cell);
}

std::optional<Time> sacct_duration(std::string_view cell) {
  if (std::count(cell.begin(), cell.end(), ':') != 2) return std::nullopt;
  try {
    return parse_duration(cell);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace gpuidx
