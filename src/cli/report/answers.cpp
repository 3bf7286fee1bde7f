#include "cli/report/page.h"

#include <fmt/core.h>

#include "base/local_time.h"
#include "cli/output/html.h"

namespace gpuidx::cli {
namespace {

constexpr size_t kNamed = 3;

std::string in_words(double seconds) {
  if (seconds < 2 * kMinute) return fmt::format("{:.0f} s", seconds);
  return seconds < 2 * kHour ? fmt::format("{:.0f} min", seconds / kMinute)
                             : fmt::format("{:.1f} h", seconds / kHour);
}

// Each is empty where it is not known.

std::string held_hours(const Report& report) { return in_hours(report.total.gpu_seconds); }

std::string part_held(const Report& report) {
  return report.total.has_capacity()
             ? in_percent(report.total.gpu_seconds, report.total.reported_seconds)
             : "";
}

std::string cost_of(const Report& report) {
  if (!report.currency) return "";
  return std::string(trim(
      with_thousands(fmt::format("{:.2f} {}", report.total.details.cost / 1e6, *report.currency))));
}

std::string mean_use(const Report& report) {
  const Effort& effort = report.total.details.effort;
  return in_percent(effort.percent_seconds, 100 * effort.sampled);
}

std::string part_idle(const Report& report) {
  return in_percent(report.total.unused_seconds,
                    report.total.used_seconds + report.total.unused_seconds);
}

std::string median_wait(const Report& report) {
  const auto wait = report.total.details.median_wait();
  return wait ? in_words(*wait) : "";
}

std::string hours_down(const Report& report) {
  return report.total.knows_down() ? in_hours(report.total.down_seconds) : "";
}

std::string part_failed(const Findings& found, const Report& report) {
  return in_percent(found.breakage(report).failed_seconds, report.total.gpu_seconds);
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
  return fmt::format(
      "{} held {} GPU hours{}.{}", counted(report.total.details.runs, "run"), held_hours(report),
      part_held(report).empty() ? "" : ", which is " + part_held(report) + " of what there was",
      report.currency ? " That cost " + cost_of(report) + "." : "");
}

std::string how_well(const Report& report) {
  const Effort& effort = report.total.details.effort;
  if (!effort.util_mean()) return "Not measured. That takes gpuidx-node on the GPU nodes.";
  const double hung = report.total.details.hung_seconds;
  return fmt::format(
      "Held GPUs were {} busy on average, and stood idle for {} of the time.{}{} This rests on {} "
      "of the held time.",
      mean_use(report), part_idle(report),
      hung > 0 ? fmt::format(" Jobs that hung took {} GPU hours.", in_hours(hung)) : "",
      effort.metered > 0 ? fmt::format(" They drew {} kWh.", html::amount(effort.joules / 3.6e6))
                         : "",
      in_percent(effort.sampled, report.total.gpu_seconds));
}

std::string what_was_waited_for(const Report& report) {
  if (median_wait(report).empty()) return "The records do not tell.";
  const std::string longest = leaders(
      report, Dimension::kType, [](auto& row) { return row.details.median_wait().value_or(0); },
      in_words);
  return fmt::format("Half of the runs started within {}.{}", median_wait(report),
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
  const std::string nodes =
      broken.by_nodes == 0 ? "" : fmt::format(", {} of them by a node's failure", broken.by_nodes);
  return fmt::format(
      "Hardware interrupted {}{}. That cost up to {} GPU hours, the time held until then. The GPU "
      "hours between interruptions were {}.",
      counted(broken.by_cards + broken.by_nodes, "run"), nodes,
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
  if (found.by_type.total.down_seconds > 0)
    sentences.push_back("Cards and nodes were out of service for " + hours_down(found.by_type) +
                        " GPU hours.");
  sentences.push_back("Runs that failed for any reason took " + part_failed(found, found.by_type) +
                      " of the held time.");
  return join(sentences, " ");
}

}  // namespace

std::string in_hours(double seconds) { return html::amount(seconds / kHour); }

std::string in_percent(double part, double whole) {
  return whole > 0 ? fmt::format("{:.0f}%", 100 * part / whole) : "";
}

std::vector<Cells> compared_figures(const Findings& found) {
  const auto interrupted = [&](const Report& report) {
    return with_thousands(
        std::to_string(found.breakage(report).by_cards + found.breakage(report).by_nodes));
  };
  const std::pair<const char*, std::function<std::string(const Report&)>> figures[] = {
      {"GPU hours held", held_hours},
      {"Part of capacity", part_held},
      {"Cost", cost_of},
      {"Mean utilisation", mean_use},
      {"Held and idle", part_idle},
      {"Median wait", median_wait},
      {"Runs interrupted by hardware", interrupted},
      {"GPU hours out of service", hours_down},
      {"Held by runs that failed",
       [&](const Report& report) { return part_failed(found, report); }}};
  std::vector<Cells> rows;
  for (const auto& [name, figure] : figures) {
    if (!figure(found.by_type).empty())
      rows.push_back({name, figure(found.by_type), figure(*found.by_type.previous)});
  }
  return rows;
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
