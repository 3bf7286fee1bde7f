#include "cli/report/measures.h"

#include <fmt/core.h>

#include <cmath>

#include "base/local_time.h"

namespace gpuidx::cli {
namespace {

constexpr double kMillion = 1e6;
constexpr double kJoulesInKwh = 3.6e6;

// Each store adds in its own order, so the last digits are noise.
std::optional<double> known_if(bool is_known, double value, double steps = 1000) {
  return is_known ? std::optional(std::round(value * steps) / steps) : std::nullopt;
}

}  // namespace

std::vector<Measure> measures_of(const Report& report, const ReportRow& row) {
  const bool is_measured = row.used_seconds + row.unused_seconds > 0;
  const Details& details = row.details;
  const Effort& effort = details.effort;
  const auto share = [&](bool is_asked, double part, double whole) {
    return known_if(is_asked && whole > 0, part / whole, kMillion);
  };
  return {
      {"Allocated", "gpu_seconds", row.gpu_seconds},
      {"Shared", "shared_seconds", row.shared_seconds},
      {"NoIndex", "unindexed_seconds", row.unindexed_seconds},
      {"Used", "used_seconds", known_if(is_measured, row.used_seconds), Measure::kGpuTime,
       "Active"},
      {"Unused", "unused_seconds", known_if(is_measured, row.unused_seconds), Measure::kGpuTime,
       "HeldIdle"},
      {"Unmeasured", "unmeasured_seconds", known_if(report.has_usage(), row.unmeasured_seconds())},
      {"Down", "down_seconds", known_if(row.has_census(), row.down_seconds)},
      {"Leaked", "leaked_seconds",
       known_if(report.total.leaked_seconds > 0 && row.has_census(), row.leaked_seconds)},
      {"Idle", "idle_seconds", known_if(row.has_census(), row.idle_seconds), Measure::kGpuTime,
       "Free"},
      {"Unallocated", "unallocated_seconds", known_if(row.has_capacity(), row.unallocated_seconds)},
      {"Reported", "reported_seconds", known_if(row.has_capacity(), row.reported_seconds)},
      {"Runs", "runs", known_if(report.counts_runs, details.runs), Measure::kCount},
      {"MedianWait", "wait_median_seconds", details.median_wait(), Measure::kLength},
      {"WaitKnown", "wait_coverage",
       share(report.counts_runs, details.waits.size(), details.started), Measure::kShare},
      {"MeanUtil", "util_mean", known_if(effort.sampled > 0, effort.util_mean().value_or(0)),
       Measure::kPercent},
      {"UtilKnown", "util_coverage", share(report.has_usage(), effort.sampled, row.gpu_seconds),
       Measure::kShare},
      {"kWh", "energy_joules", known_if(effort.metered > 0, effort.joules, 1), Measure::kJoules},
      {"kWhKnown", "energy_coverage", share(report.has_usage(), effort.metered, row.gpu_seconds),
       Measure::kShare},
      {"Cost", "cost", known_if(report.currency.has_value(), details.cost / kMillion, kMillion),
       Measure::kMoney},
      {"CostKnown", "cost_coverage",
       share(report.currency.has_value(), row.gpu_seconds, row.gpu_seconds), Measure::kShare},
  };
}

std::string format_measure(const Measure& measure, bool for_people) {
  if (!measure.value) return "";
  const double value = *measure.value;
  switch (measure.unit) {
    case Measure::kLength:
      return for_people ? format_duration(std::llround(value)) : fmt::format("{:.0f}", value);
    case Measure::kPercent:
      return for_people ? fmt::format("{:.0f}%", value) : fmt::format("{:.2f}", value);
    case Measure::kShare:
      return for_people ? fmt::format("{:.0f}%", 100 * value) : fmt::format("{:.2f}", 100 * value);
    case Measure::kJoules:
      return fmt::format("{:.{}f}", value / kJoulesInKwh, for_people ? 1 : 3);
    case Measure::kMoney:
      return for_people ? fmt::format("{:.2f}", value)
                        : exact_amount(std::llround(value * kMillion));
    default:
      return fmt::format("{:.0f}", value);
  }
}

}  // namespace gpuidx::cli
