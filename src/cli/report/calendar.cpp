#include "cli/report/columns.h"

#include "analysis/allocation_time.h"
#include "base/error.h"
#include "base/local_time.h"

namespace gpuidx::cli {
namespace {

int local_number(Time time, const char* form) { return std::stoi(format_local(time, form)); }

// The start of the month that lies `months` after that of `time`.
Time month_start(Time time, int months) {
  const int month = local_number(time, "%Y") * 12 + local_number(time, "%m") - 1 + months;
  return parse_local_time(fmt::format("{:04}-{:02}-01", month / 12, month % 12 + 1));
}

std::optional<Window> named_period(const std::string& name, Time current) {
  const int shift = starts_with(name, "last-") || name == "yesterday" ? -1 : 0;
  const std::string unit = shift != 0 || starts_with(name, "this-") ? name.substr(5) : "";
  if (name == "today" || name == "yesterday")
    return Window{local_midnight(current, shift), local_midnight(current, shift + 1)};
  if (unit == "week") {
    const int monday = 1 - local_number(current, "%u") + 7 * shift;
    return Window{local_midnight(current, monday), local_midnight(current, monday + 7)};
  }
  const int months = unit == "month" ? 1 : unit == "quarter" ? 3 : unit == "year" ? 12 : 0;
  if (months == 0) return std::nullopt;
  const int first = months * shift - (local_number(current, "%m") - 1) % months;
  return Window{month_start(current, first), month_start(current, first + months)};
}

}  // namespace

Window parse_period(std::string_view text, Time current) {
  std::string name = lower(trim(text));
  std::replace_if(
      name.begin(), name.end(), [](char c) { return c == ' ' || c == '_'; }, '-');
  std::optional<Window> window = named_period(name, current);
  if (!window && (name.size() == 4 || name.size() == 7) && to_uint32(name.substr(0, 4)) >= 1971) {
    const Time from = parse_local_time(name.size() == 4 ? name + "-01" : name);
    window = {from, month_start(from, name.size() == 4 ? 12 : 1)};
  }
  if (!window) {
    fail(
        "--period takes 2026-11, 2026, today, yesterday, or this- or last- with week, month, "
        "quarter or year, not '{:.40}'",
        text);
  }
  if (window->from > current) fail("--period {} lies in the future", text);
  return {window->from, std::min(window->to, current)};
}

Window period_before(const Window& window) {
  const auto& [from, to] = window;
  if (to - from > from - 366 * kDay)
    fail("there is no period before this one; give -S or --period");
  if (from == month_start(from, 0) && to > from) {
    const int months = (local_number(to, "%Y") - local_number(from, "%Y")) * 12 +
                       local_number(to, "%m") - local_number(from, "%m");
    if (to == month_start(to, 0)) return {month_start(from, -months), from};
    if (months == 0 && to - from > 8 * kDay)
      return {month_start(from, -1), std::min(from, month_start(from, -1) + to - from)};
  }
  const auto days = static_cast<int>((to - from + kDay / 2) / kDay);
  if (from == local_midnight(from) && to == local_midnight(to))
    return {local_midnight(from, -days), from};
  return {from - (to - from), from};
}

std::vector<Time> calendar_edges(Window window, const std::vector<const char*>& forms) {
  std::vector<Time> edges{window.from};
  for (int days = 1; !forms.empty(); ++days) {
    const Time midnight = local_midnight(window.from, days);
    if (midnight >= window.to) break;
    if (days >= static_cast<int>(kMaxPeriods)) {
      fail("a report by day, week or month spans {} days at most; give -S and -E", kMaxPeriods);
    }
    const auto begins = [&](const char* form) {
      return format_local(midnight, form) != format_local(edges.back(), form);
    };
    if (std::any_of(forms.begin(), forms.end(), begins)) edges.push_back(midnight);
  }
  edges.push_back(window.to);
  return edges;
}

}  // namespace gpuidx::cli
