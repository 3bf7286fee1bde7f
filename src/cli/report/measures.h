#pragma once

#include "query/report.h"

namespace gpuidx::cli {

// One figure of a report's row.
struct Measure {
  enum Unit { kGpuTime, kCount, kLength, kPercent, kShare, kJoules, kMoney };

  const char* title;
  const char* json_key;
  std::optional<double> value;  // absent if unknown
  Unit unit = kGpuTime;
  const char* heading = "";  // see Column
};

// Always the same ones, in the same order.
std::vector<Measure> measures_of(const Report& report, const ReportRow& row);

// Of any but GPU time. Programs get the unit's plain number, and people a rounded one.
std::string format_measure(const Measure& measure, bool for_people);

}  // namespace gpuidx::cli
