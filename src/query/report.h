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
  std::string leaks;  // of the present, if the report is about machines
  bool counts_runs = false;
  std::optional<std::string> currency;  // if it has costs
  std::shared_ptr<Report> previous;     // of the period before, with a row for each of these rows

  bool has_usage() const { return total.used_seconds + total.unused_seconds > 0; }
  Window period_of(const ReportRow& row) const {
    return {grouping.edges[row.period], grouping.edges[row.period + 1]};
  }
};

// What a report has beside allocated time. Each takes longer.
struct ReportParts {
  bool usage = false;
  bool runs = false;
  std::optional<Rates> rates = {};
  Time hung_after = kHungAfter;
};

// Makes reports of one moment: slurmctld is asked once, and before the store.
class Reporter {
 public:
  Reporter(RunQuery& query, ReportParts parts) : query_(query), parts_(std::move(parts)) {}

  // Their periods must span the filter's window. Usage records are read once for all of them.
  std::vector<Report> reports(const std::vector<Grouping>& groupings);

  // Gives the first `count` reports, each of one period, that of an earlier window.
  void compare(std::vector<Report>& reports, size_t count, const Window& earlier) const;

  RunQuery& query() const { return query_; }

 private:
  const CapacityHistory& capacity_for(const Grouping& grouping);
  void add_time(const std::vector<Grouping>& fine, std::vector<AllocationTime>& times);

  RunQuery& query_;
  ReportParts parts_;
  std::optional<CapacityHistory> capacity_;
};

// What the report does not cover, a sentence each.
Strings report_caveats(const Report& report);

// Each account's parent, as slurmdbd has it now; none where it has no part in the answer.
std::map<std::string, std::string> present_parents(RunQuery& query);

// The accounts below those of the filter. As in sreport, the present tree counts. Without
// slurmdbd, the runs of the window tell theirs.
NameSet accounts_below(RunQuery& query);

}  // namespace gpuidx
