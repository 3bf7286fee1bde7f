#include "analysis/report_rows.h"

#include "support/check.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

Capacity a100_node(const std::string& node, Time since, uint32_t count, bool is_down = false) {
  return {"lab", node, since, is_down, {{"a100", count}}};
}

// Each as "name allocated down idle unallocated reported".
Strings rows_for(const std::vector<Run>& runs, const Grouping& grouping,
                 const CapacityHistory& capacity, const RunFilter& filter = {}) {
  AllocationTime time(filter, refined(grouping, capacity));
  for (const Run& run : runs) time.add(run);
  Strings lines;
  for (const ReportRow& row : report_rows(time, grouping, filter, capacity)) {
    std::string line =
        fmt::format("{}{}{} {:g}", row.type, row.node,
                    row.gpu_index ? fmt::format(":{}", *row.gpu_index) : "", row.gpu_seconds);
    if (row.has_capacity()) {
      line += fmt::format(" {:g} {:g} {:g} {:g}", row.down_seconds, row.idle_seconds,
                          row.unallocated_seconds, row.reported_seconds);
    }
    lines.push_back(line);
  }
  return lines;
}

const Grouping kNodesOver1000{{Dimension::kNode}, {1000, 2000}};

}  // namespace

Test(report_rows, tells_down_from_idle_under_a_census) {
  const CapacityHistory capacity({a100_node("n10", 500, 4), a100_node("n2", 500, 2),
                                  a100_node("n2", 1200, 2, true), a100_node("n2", 1500, 2)},
                                 {{"lab", 500, 3000, 300}}, 9000);
  require_equal(rows_for({make_run(1, 900, 1100, "n10:0-2")}, kNodesOver1000, capacity),
                {"n2 0 600 1400 0 2000", "n10 300 0 3700 0 4000"});
}

Test(report_rows, a_census_that_stopped_covers_nothing_until_it_starts_again) {
  const CapacityHistory capacity({a100_node("n1", 1100, 1)},
                                 {{"lab", 1100, 1300, 300}, {"lab", 1800, 1900, 300}}, 9000);
  // The run has 100 of the 300 covered seconds, and 200 of the other 700.
  require_equal(rows_for({make_run(1, 1200, 1500, "n1:0")}, kNodesOver1000, capacity),
                {"n1 300 0 200 500 1000"});
}

Test(report_rows, a_census_that_is_not_overdue_covers_the_present_but_not_the_future) {
  const auto rows_at = [](Time current) {
    return rows_for({}, kNodesOver1000,
                    {{a100_node("n1", 1000, 1)}, {{"lab", 1000, 1500, 300}}, current});
  };
  require_equal(rows_at(1800), {"n1 0 0 800 0 800"});
  require_equal(rows_at(1801), {"n1 0 0 500 301 801"});
}

Test(report_rows, nodes_count_only_between_joining_and_leaving) {
  const CapacityHistory capacity(
      {a100_node("n1", 1000, 1), a100_node("n2", 1400, 2), {"lab", "n2", 1700, false, {}}},
      {{"lab", 1000, 2000, 300}}, 9000);
  require_equal(rows_for({}, {{Dimension::kType}, {1000, 1500, 2000}}, capacity),
                {"a100 0 0 700 0 700", "a100 0 0 900 0 900"});
}

Test(report_rows, a_job_outranks_a_late_census) {
  const CapacityHistory capacity({a100_node("n1", 1000, 1, true), a100_node("n1", 1060, 1)},
                                 {{"lab", 1000, 2000, 300}}, 9000);
  require_equal(rows_for({make_run(1, 1020, 2000, "n1:0")}, kNodesOver1000, capacity),
                {"n1 980 20 0 0 1000"});
}

Test(report_rows, one_clusters_capacity_does_not_stand_for_anothers) {
  const CapacityHistory capacity({a100_node("n1", 1000, 2)}, {{"lab", 1000, 2000, 300}}, 9000);
  Run other = make_run(1, 1000, 1100, "n1:0");
  other.cluster = "other";
  require_equal(rows_for({other}, {{Dimension::kType}, {1000, 2000}}, capacity), {"a100 100"});
  require_equal(rows_for({other}, kNodesOver1000, capacity), {"n1 0 0 2000 0 2000", "n1 100"});
}

Test(report_rows, filters_on_hardware_narrow_capacity_too) {
  const CapacityHistory capacity({a100_node("n1", 1000, 4), a100_node("n2", 1000, 4)},
                                 {{"lab", 1000, 2000, 300}}, 9000);
  RunFilter filter;
  filter.gpus = {{"n1", 1}, {"n1", 3}};
  require_equal(rows_for({make_run(1, 1000, 1100, "n1:0-1")}, {{Dimension::kGpu}, {1000, 2000}},
                         capacity, filter),
                {"n1:1 100 0 900 0 1000", "n1:3 0 0 1000 0 1000"});
  require(divides_capacity({Dimension::kGpu}, filter), "by GPU");
  require(!divides_capacity({Dimension::kType}, filter), "a free index has no known type");
  filter.users = {"ada"};
  require(!divides_capacity({Dimension::kGpu}, filter), "other users' time would look idle");
}

}  // namespace gpuidx::test
