#include "cli/report/columns.h"

#include <cmath>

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
  const bool is_covered = row.covered_seconds > 0;
  const bool is_long = report.counts_runs;
  const bool has_cost = report.currency.has_value();
  const bool has_leaks = report.total.leaked_seconds > 0;
  const bool has_hangs = report.total.details.hung_seconds > 0;
  const bool lacks_capacity =
      row.reported_seconds == 0 && report.asks_capacity &&
      report.grouping.by.count(Dimension::kType) + report.grouping.by.count(Dimension::kNode) > 0;
  const Details& details = row.details;
  const Effort& effort = details.effort;
  // The part that the figure before it rests on. It tells nothing if that is all.
  const auto share = [&](const char* title, const char* key, bool is_asked, double part,
                         double whole) {
    return Measure{title, key, known_if(is_asked && whole > 0, part / whole, kMillion),
                   is_long && is_asked && part > 0 && part < 0.995 * whole, Measure::kShare};
  };
  return {
      {"Allocated", "gpu_seconds", row.gpu_seconds, true},
      {"Shared", "shared_seconds", row.shared_seconds, row.shared_seconds > 0},
      {"NoIndex", "unindexed_seconds", row.unindexed_seconds, false},
      {"Active", "used_seconds", known_if(is_measured, row.used_seconds), is_measured},
      {"Hung", "hung_seconds", known_if(has_hangs && is_measured, details.hung_seconds), has_hangs},
      {"HeldIdle", "unused_seconds", known_if(is_measured, row.unused_seconds), is_measured},
      {"Unmeasured", "unmeasured_seconds", known_if(report.has_usage(), row.unmeasured_seconds()),
       is_measured},
      {"Down", "down_seconds", known_if(row.knows_down(), row.down_seconds),
       is_covered || row.down_seconds > 0},
      {"Leaked", "leaked_seconds", known_if(has_leaks && row.has_census(), row.leaked_seconds),
       has_leaks},
      {"Free", "idle_seconds", known_if(row.has_census(), row.idle_seconds), is_covered},
      {"Unallocated", "unallocated_seconds", known_if(row.has_capacity(), row.unallocated_seconds),
       row.covered_seconds < row.reported_seconds || lacks_capacity},
      {"Reported", "reported_seconds", known_if(row.has_capacity(), row.reported_seconds),
       is_covered},
      {"Runs", "runs", known_if(is_long, details.runs), is_long, Measure::kCount},
      {"MedianWait", "wait_median_seconds", details.median_wait(), !details.waits.empty(),
       Measure::kLength},
      share("WaitKnown", "wait_coverage", is_long, details.waits.size(), details.started),
      {"MeanUtil", "util_mean", known_if(effort.sampled > 0, effort.util_mean().value_or(0)),
       is_long && effort.sampled > 0, Measure::kPercent},
      share("UtilKnown", "util_coverage", report.has_usage(), effort.sampled, row.gpu_seconds),
      {"kWh", "energy_joules", known_if(effort.metered > 0, effort.joules, 1),
       is_long && effort.metered > 0, Measure::kJoules},
      share("kWhKnown", "energy_coverage", report.has_usage(), effort.metered, row.gpu_seconds),
      {"Cost", "cost", known_if(has_cost, details.cost / kMillion, kMillion), has_cost,
       Measure::kMoney},
      share("CostKnown", "cost_coverage", has_cost, row.gpu_seconds, row.gpu_seconds),
  };
}

Cell measure_cell(const Measure& measure, bool for_people) {
  if (!measure.value) return {};
  const double value = *measure.value;
  if (measure.unit == Measure::kLength && for_people) return Cell::length(std::llround(value));
  if (measure.unit == Measure::kJoules)
    return Cell::amount(value / kJoulesInKwh, for_people ? 1 : 3, "");
  if (measure.unit == Measure::kMoney) {
    return for_people ? Cell::amount(value, 2, "") : exact_amount(std::llround(value * kMillion));
  }
  if (measure.unit != Measure::kPercent && measure.unit != Measure::kShare)
    return Cell::amount(value, 0, "");
  const double percent = measure.unit == Measure::kShare ? 100 * value : value;
  return for_people ? Cell::amount(percent, 0, "%") : Cell::amount(percent, 2, "");
}

}  // namespace gpuidx::cli
