#include "cli/report/page.h"

#include <fmt/core.h>

#include "base/local_time.h"
#include "cli/output/html.h"

namespace gpuidx::cli {
namespace {

constexpr size_t kNamed = 3;

using Figure = std::function<std::string(const Report&)>;  // empty if unknown

std::string in_words(double seconds) {
  if (seconds < 2 * kMinute) return fmt::format("{:.0f} s", seconds);
  return seconds < 2 * kHour ? fmt::format("{:.0f} min", seconds / kMinute)
                             : fmt::format("{:.1f} h", seconds / kHour);
}

// "62% (before: 55%)"
std::string compared(const Report& report, const Figure& figure) {
  const std::string now = figure(report);
  const bool has_before = report.previous && report.previous->total.gpu_seconds > 0;
  const std::string before = has_before ? figure(*report.previous) : "";
  return before.empty() ? now : fmt::format("{} (before: {})", now, before);
}

// The rows with the most of something, as in "ada 120 h, bo 80 h".
std::string leaders(const Report& report, Dimension by,
                    const std::function<double(const ReportRow&)>& amount,
                    const std::function<std::string(double)>& spell) {
  std::vector<std::pair<double, std::string>> ranked;
  for (const ReportRow& row : report.rows) {
    if (amount(row) > 0) ranked.emplace_back(-amount(row), group_label(row, by));
  }
  std::sort(ranked.begin(), ranked.end());
  Strings named;
  for (size_t i = 0; i < std::min(kNamed, ranked.size()); ++i)
    named.push_back(ranked[i].second + " " + spell(-ranked[i].first));
  return join(named, ", ");
}

std::string how_full(const Report& report) {
  std::string text = fmt::format(
      "{} held {} GPU hours", counted(report.total.details.runs, "run"),
      compared(report, [](const Report& each) { return in_hours(each.total.gpu_seconds); }));
  const Figure filled = [](const Report& each) {
    return each.total.has_capacity()
               ? in_percent(each.total.gpu_seconds, each.total.reported_seconds)
               : "";
  };
  text += filled(report).empty()
              ? "."
              : fmt::format(", which is {} of what there was.", compared(report, filled));
  if (!report.currency) return text;
  const Figure cost = [](const Report& each) {
    return std::string(
        trim(fmt::format("{:.2f} {}", each.total.details.cost / 1e6, each.currency.value_or(""))));
  };
  return text + " That cost " + compared(report, cost) + ".";
}

std::string how_well(const Report& report) {
  const Effort& effort = report.total.details.effort;
  if (!effort.util_mean()) return "Not measured. That takes gpuidx-node on the GPU nodes.";
  const double hung = report.total.details.hung_seconds;
  const Figure mean = [](const Report& each) {
    return in_percent(each.total.details.effort.percent_seconds,
                      100 * each.total.details.effort.sampled);
  };
  const Figure idle = [](const Report& each) {
    return in_percent(each.total.unused_seconds,
                      each.total.used_seconds + each.total.unused_seconds);
  };
  return fmt::format(
      "Held GPUs were {} busy on average, and stood idle for {} of the time.{}{} This rests on {} "
      "of "
      "the held time.",
      compared(report, mean), compared(report, idle),
      hung > 0 ? fmt::format(" Jobs that hung took {} GPU hours.", in_hours(hung)) : "",
      effort.metered > 0 ? fmt::format(" They drew {} kWh.", html::amount(effort.joules / 3.6e6))
                         : "",
      in_percent(effort.sampled, report.total.gpu_seconds));
}

std::string what_was_waited_for(const Report& report) {
  const Figure median = [](const Report& each) {
    const auto wait = each.total.details.median_wait();
    return wait ? in_words(*wait) : "";
  };
  if (median(report).empty()) return "The records do not tell.";
  const std::string longest = leaders(
      report, Dimension::kType, [](auto& row) { return row.details.median_wait().value_or(0); },
      in_words);
  return fmt::format("Half of the runs started within {}.{}", compared(report, median),
                     report.rows.size() > 1 && !longest.empty()
                         ? " By type, the longest were " + longest + "."
                         : "");
}

std::string interruptions(const Report& by_type, const Breakage& broken) {
  if (broken.by_type.empty()) return "No run is known to have been interrupted by hardware.";
  Strings intervals;
  for (const ReportRow& row : by_type.rows) {
    const auto count = broken.by_type.find(lower(row.type));
    if (count == broken.by_type.end()) continue;
    intervals.push_back(fmt::format("{} on {}",
                                    in_hours(row.gpu_seconds / static_cast<double>(count->second)),
                                    group_label(row, Dimension::kType)));
  }
  return fmt::format(
      "Hardware interrupted {}: {} by a card's fault and {} by a node's failure. That cost up to "
      "{} GPU hours, which is all that they had held. GPU hours between interruptions: {}.",
      counted(broken.by_cards + broken.by_nodes, "run"), broken.by_cards, broken.by_nodes,
      in_hours(broken.interrupted_seconds), join(intervals, ", "));
}

std::string what_broke(const Findings& found) {
  const Breakage& broken = found.breakage(found.by_type);
  Strings sentences = {interruptions(found.by_type, broken)};
  Strings suspects;
  for (const Suspicion& row : found.suspects.rows) {
    if (row.needs_action()) suspects.push_back(row.label());
  }
  if (!suspects.empty())
    sentences.push_back(
        fmt::format("Jobs fail on {:.200} far more than elsewhere.", join(suspects, ", ")));
  Strings labels;
  for (const Gpu& gpu : broken.faulty) labels.push_back(gpu.label());
  if (!labels.empty())
    sentences.push_back(
        fmt::format("Hardware faults were reported by {:.200}.", join(labels, ", ")));
  const Figure down = [](const Report& each) {
    return each.total.knows_down() ? in_hours(each.total.down_seconds) : "";
  };
  if (!down(found.by_type).empty())
    sentences.push_back("Cards and nodes were out of service for " + compared(found.by_type, down) +
                        " GPU hours.");
  const Figure failed = [&](const Report& each) {
    return in_percent(found.breakage(each).failed_seconds, each.total.gpu_seconds);
  };
  sentences.push_back(compared(found.by_type, failed) +
                      " of the held time went to runs that failed.");
  return join(sentences, " ");
}

}  // namespace

std::string in_hours(double seconds) { return html::amount(seconds / kHour); }

std::string in_percent(double part, double whole) {
  return whole > 0 ? fmt::format("{:.0f}%", 100 * part / whole) : "";
}

std::vector<std::pair<std::string, std::string>> first_answers(const Findings& found) {
  const auto hours = [](double seconds) { return in_hours(seconds) + " h"; };
  const std::string wasters = leaders(
      found.by_user, Dimension::kUser, [](auto& row) { return row.unused_seconds; }, hours);
  return {{"How full were the GPUs?", how_full(found.by_type)},
          {"How well were they used?", how_well(found.by_type)},
          {"Who held the most?",
           leaders(
               found.by_user, Dimension::kUser, [](auto& row) { return row.gpu_seconds; }, hours) +
               "."},
          {"Who left the most idle?", !wasters.empty()            ? wasters + "."
                                      : found.by_user.has_usage() ? "Nobody left any."
                                                                  : "Not measured."},
          {"What did people wait for?", what_was_waited_for(found.by_type)},
          {"What broke?", what_broke(found)}};
}

}  // namespace gpuidx::cli
