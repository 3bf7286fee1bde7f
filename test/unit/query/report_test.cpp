#include "query/report.h"

#include "analysis/capacity_history.h"
#include "query/holder_map.h"
#include "stored_query.h"
#include "support/check.h"
#include "support/live.h"

namespace gpuidx::test {
namespace {

std::vector<Report> second_day_by(const Scratch& store, Dimension by, ReportParts parts = {}) {
  RunFilter filter;
  filter.window = {march_hour(24), march_hour(48)};
  RunQuery query = query_of(store, filter);
  Reporter reporter(query, std::move(parts));
  std::vector<Report> reports = reporter.reports({{{by}, {march_hour(24), march_hour(48)}}});
  reporter.compare(reports, 1, {march_hour(0), march_hour(24)});
  return reports;
}

}  // namespace

Test(reporter, a_run_counts_once_in_the_total_and_a_group_of_the_period_before_has_a_row) {
  const Scratch store;
  store_runs(store.path(), {make_run(1, march_hour(23), march_hour(26), "n1:0,n2:0"),
                            make_run(2, march_hour(1), march_hour(2), "n3:0")});
  const Report report = second_day_by(store, Dimension::kNode, {false, true})[0];
  Strings rows;
  for (size_t i = 0; i < report.rows.size(); ++i) {
    rows.push_back(
        fmt::format("{} {:g} {:g} {}", report.rows[i].node, report.rows[i].gpu_seconds / kHour,
                    report.previous->rows[i].gpu_seconds / kHour, report.rows[i].details.runs));
  }
  require_equal(rows, {"n1 2 1 1", "n2 2 1 1", "n3 0 1 0"});
  require_equal(report.total.details.runs, 1);
}

Test(reporter, says_what_the_figures_do_not_cover) {
  const Scratch store;
  std::vector<Run> runs = {make_run(1, march_hour(24), march_hour(27), "n1:0"),
                           make_run(2, march_hour(24), march_hour(25), ""),
                           make_run(3, march_hour(24), march_hour(25), "")};
  runs[1].gpu_alloc = allocation_from_tres("gres/gpu:a100=1");
  runs[2].gpu_alloc.reset();
  store_runs(store.path(), runs);
  store_records(store.path(),
                {to_record(Capacity{"lab", "n1", march_hour(0), false, {{"a100", 2}}}),
                 to_record(CensusSeries{"lab", march_hour(0), march_hour(42), 300})});
  const Strings caveats = report_caveats(second_day_by(store, Dimension::kType)[0]);
  require_equal(caveats.size(), 3);
  require_contains(caveats[0], "25% of the allocated time has no GPU indices");
  require_contains(caveats[1], "1 run is not counted");
  require_contains(caveats[2], "no census covers 25% of the Reported time");
  require(!second_day_by(store, Dimension::kUser)[0].total.has_capacity(), "a user has none");
}

Test(reporter, a_rate_may_name_a_type_that_only_the_census_knows) {
  const Scratch store;
  store_runs(store.path(), {make_run(1, march_hour(24), march_hour(26), "n1:0")});
  const auto bill = [&] {
    return second_day_by(store, Dimension::kUser, {false, false, Rates("h100=9\ndefault=1.5")})[0];
  };
  require_error(bill, "the rates name h100");
  store_records(store.path(),
                {to_record(Capacity{"lab", "n2", march_hour(0), false, {{"H100", 2}}})});
  require_equal(exact_amount(bill().total.details.cost), "3");
}

Test(reporter, a_census_records_a_leak_when_it_begins) {
  const auto census = [](const std::string& used) {
    return capacity_of(live_cluster({node_view("n1", "gpu:a:1,gpu:b:1", used)}, {}));
  };
  const std::vector<Capacity> well = census("gpu:a:0(IDX:N/A),gpu:b:0(IDX:N/A)");
  const std::vector<Capacity> changes =
      capacity_changes(well, census("gpu:a:0(IDX:N/A),gpu:b:1(IDX:1)"), well[0].since);
  require_equal(changes.size(), 1);
  require_equal(changes[0].leaked, {{1, "b"}});
}

}  // namespace gpuidx::test
