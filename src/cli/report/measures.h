#pragma once

#include "cli/output/table.h"
#include "query/report.h"

namespace gpuidx::cli {

// One figure of a report's row.
struct Measure {
  enum Unit { kGpuTime, kCount, kLength, kPercent, kShare, kJoules, kMoney };

  const char* title;
  const char* json_key;
  std::optional<double> value;  // absent if unknown
  bool is_telling;              // in the total: whether the column shows without -o
  Unit unit = kGpuTime;
};

// Always the same ones, in the same order.
std::vector<Measure> measures_of(const Report& report, const ReportRow& row);

// Of any but GPU time. Programs get the unit's plain number, and people a rounded one.
Cell measure_cell(double value, Measure::Unit unit, bool for_people);

}  // namespace gpuidx::cli
