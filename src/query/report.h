#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "analysis/report_rows.h"
#include "query/runs.h"

namespace gpuidx {

struct Report {
  Grouping grouping;
  bool asks_capacity = false;  // whether it would have capacity, were any known
  std::vector<ReportRow> rows;
  ReportRow total;
  uint64_t unknown_runs = 0;

  bool has_usage() const { return total.used_seconds + total.unused_seconds > 0; }
  Window period_of(const ReportRow& row) const {
    return {grouping.edges[row.period], grouping.edges[row.period + 1]};
  }
};

// Makes reports of one moment: slurmctld is asked once, and before the store.
class Reporter {
 public:
  Reporter(RunQuery& query, bool wants_usage) : query_(query), wants_usage_(wants_usage) {}

  // Their periods must span the filter's window. Usage records are read once for all of them.
  std::vector<Report> reports(const std::vector<Grouping>& groupings);

  RunQuery& query() const { return query_; }

 private:
  const CapacityHistory& capacity_for(const Grouping& grouping);
  void add_usage(std::vector<AllocationTime>& times);

  RunQuery& query_;
  bool wants_usage_;
  std::optional<CapacityHistory> capacity_;
};

// What the report does not cover, a sentence each.
Strings report_caveats(const Report& report);

}  // namespace gpuidx
