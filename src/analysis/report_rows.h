#pragma once

#include <vector>

#include "analysis/allocation_time.h"
#include "analysis/capacity_history.h"

namespace gpuidx {

// With capacity, reported = allocated + down + leaked + idle + unallocated.
struct ReportRow : GpuTime {
  Details details;
  double reported_seconds = 0;
  double covered_seconds = 0;  // the part of it that a census vouches for
  double down_seconds = 0;     // these three lie within that part, but for `drained_seconds`
  double leaked_seconds = 0;
  double idle_seconds = 0;
  double unallocated_seconds = 0;   // down or idle, outside that part
  double held_covered_seconds = 0;  // allocated, within that part
  double drained_seconds = 0;       // down outside that part, which needs no census
  bool lacks_capacity = false;      // some of its time was on a cluster of unknown size

  double unmeasured_seconds() const {
    return std::max(0.0, gpu_seconds - used_seconds - unused_seconds);
  }
  bool has_capacity() const { return reported_seconds > 0 && !lacks_capacity; }
  bool has_census() const { return has_capacity() && covered_seconds > 0; }
  bool knows_down() const { return has_census() || down_seconds > 0; }
};

// Whether capacity can be divided as the report is: not by anything that belongs to a job, nor by
// index and type at once, because Slurm does not tell the type of a free index.
bool divides_capacity(const std::set<Dimension>& by, const RunFilter& filter);

// What the AllocationTime for report_rows must sum by: it also tells covered time from the rest.
Grouping refined(Grouping grouping, const CapacityHistory& capacity);

// By period, then by node and index, then with the most time first. GPUs that nobody held have rows
// too. `capacity` must be empty unless divides_capacity.
std::vector<ReportRow> report_rows(const AllocationTime& time, const Grouping& grouping,
                                   const RunFilter& filter, const CapacityHistory& capacity);

// For each of `rows`, its group in an earlier report of one period. A group that only that one has
// is added to `rows`, without time.
std::vector<ReportRow> rows_before(std::vector<ReportRow>& rows,
                                   const std::vector<ReportRow>& earlier);

ReportRow total_of(const std::vector<ReportRow>& rows);

}  // namespace gpuidx
