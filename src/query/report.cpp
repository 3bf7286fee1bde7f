#include "query/report.h"

#include <fmt/core.h>

#include "query/holder_map.h"
#include "query/stragglers.h"
#include "query/usage_records.h"

namespace gpuidx {
namespace {

// Never 0% or 100% for what is not quite that.
std::string part_of(double part, double whole) {
  const double percent = 100 * part / whole;
  if (percent < 0.1) return "under 0.1%";
  if (percent > 99.9 && part < whole) return "over 99.9%";
  return fmt::format("{:.3g}%", percent);
}

bool usage_covers(Reader& store, const Window& window) {
  const Window extent = store.usage_extent();
  return 2 * extent.overlap(window.from, window.to) > window.to - window.from;
}

bool is_known_type(RunQuery& query, const std::string& type) {
  for (const Capacity& node : known_capacities(query)) {
    for (const auto& [name, count] : node.gpus) {
      if (lower(name) == type) return true;
    }
  }
  RunFilter ever;
  ever.gpu_types = {type};
  return has_any_run(query.store(), ever);
}

void add_capacity_caveats(const Report& report, Strings& caveats) {
  const ReportRow& total = report.total;
  if (total.covered_seconds < total.reported_seconds) {
    caveats.push_back(fmt::format(
        "no census covers {}, so time that no job held there is Unallocated; it assumes that no "
        "GPUs came or went meanwhile",
        total.covered_seconds == 0
            ? "the window"
            : part_of(total.reported_seconds - total.covered_seconds, total.reported_seconds) +
                  " of the Reported time"));
  }
  double unplaced = 0;
  for (const ReportRow& row : report.rows) unplaced += row.has_capacity() ? 0 : row.gpu_seconds;
  if (unplaced > 0 && total.reported_seconds > 0) {
    caveats.push_back(fmt::format(
        "{} of the allocated time is in rows whose capacity is not known; other rows may show it "
        "as not held",
        part_of(unplaced, total.gpu_seconds)));
  }
}

}  // namespace

const CapacityHistory& Reporter::capacity_for(const Grouping& grouping) {
  static const CapacityHistory kNone;
  const RunFilter& filter = query_.filter();
  if (!divides_capacity(grouping.by, filter) || !query_.store().shows_everyone()) return kNone;
  if (capacity_) return *capacity_;
  const std::optional<LiveCluster>& live = query_.live();
  auto records =
      read_all(query_.store(), Kind::kCapacity, {{}, filter.clusters}, capacity_from_json);
  const auto is_live = [&](const Capacity& record) { return record.cluster == live->cluster; };
  if (live && std::none_of(records.begin(), records.end(), is_live)) {
    for (Capacity& node : capacity_of(*live)) records.push_back(std::move(node));
  }
  // Running jobs are known up to slurmctld's answer; later time would look idle.
  CapacityHistory& capacity = capacity_.emplace(
      std::move(records),
      read_all(query_.store(), Kind::kCensus, {{}, filter.clusters}, census_series_from_json),
      live ? live->time : now());
  RunFilter drains{filter.window, filter.clusters, {kDrainUser}};
  drains.job_names = {kDrainJob};
  query_.with_filter(drains).for_each(Detail::kBrief,
                                      [&](const Run& run) { capacity.add_drain(run); });
  return capacity;
}

void Reporter::add_time(const std::vector<Grouping>& fine, std::vector<AllocationTime>& times) {
  const Window& window = query_.filter().window;
  if (window.from == window.to) return;
  const auto add_to_all = [&](const Run& run) {
    for (AllocationTime& time : times) time.add(run);
  };
  // Usage is joined to its runs, so where it covers the window they are all read anyway.
  const bool needs_each_run = parts_.runs || parts_.rates;
  const bool comes_with_usage =
      parts_.usage && (needs_each_run || usage_covers(query_.store(), window));
  if (!comes_with_usage) {
    for (const Run& run : query_.running()) add_to_all(run);
    if (needs_each_run) query_.store().runs(query_.stored_filter(), Detail::kBrief, add_to_all);
  }
  std::set<Time> edges;
  for (size_t i = 0; i < times.size(); ++i) {
    edges.insert(fine[i].edges.begin(), fine[i].edges.end());
    if (needs_each_run || comes_with_usage) continue;
    query_.store().gpu_time(
        query_.stored_filter(), fine[i], [&](const GpuTime& sum) { times[i].add(sum); },
        [&](const Run& run) { times[i].add(run); });
  }
  if (!parts_.usage) return;
  const auto add_measured = [&](const Run& run, const UsageIndex& usage) {
    if (comes_with_usage) add_to_all(run);
    for (AllocationTime& time : times) time.add_usage(run, usage, window);
  };
  join_usage(query_, {edges.begin(), edges.end()},
             {add_measured, comes_with_usage ? UsageJoin::kAllRuns : UsageJoin::kMeasured});
  for_each_hung_run(query_, parts_.hung_after,
                    [&](const Run& run, const auto& usage, const auto& hangs) {
                      for (AllocationTime& time : times) time.add_hangs(run, usage, window, hangs);
                    });
}

void Reporter::compare(std::vector<Report>& reports, size_t count, const Window& earlier) const {
  RunFilter filter = query_.filter();
  filter.window = earlier;
  RunQuery query = query_.with_filter(filter);
  std::vector<Grouping> groupings;
  groupings.reserve(count);
  for (size_t i = 0; i < count; ++i)
    groupings.push_back({reports[i].grouping.by, {earlier.from, earlier.to}});
  std::vector<Report> before = Reporter(query, parts_).reports(groupings);
  for (size_t i = 0; i < count; ++i) {
    before[i].rows = rows_before(reports[i].rows, before[i].rows);
    reports[i].previous = std::make_shared<Report>(std::move(before[i]));
  }
}

std::vector<Report> Reporter::reports(const std::vector<Grouping>& groupings) {
  const RunFilter& filter = query_.filter();
  std::vector<Grouping> fine;
  std::vector<AllocationTime> times;
  for (const Grouping& grouping : groupings) {
    Detailing detailing{parts_.runs ? grouping.edges : std::vector<Time>(),
                        parts_.rates ? &*parts_.rates : nullptr};
    if (grouping.by.count(Dimension::kParent) != 0) detailing.parents = present_parents(query_);
    fine.push_back(refined(grouping, capacity_for(grouping)));
    times.emplace_back(filter, fine.back(), std::move(detailing));
  }
  add_time(fine, times);
  if (parts_.rates) {
    parts_.rates->check(times.at(0).billed_types(),
                        [&](const std::string& type) { return is_known_type(query_, type); });
  }

  std::vector<Report> reports(groupings.size());
  for (size_t i = 0; i < reports.size(); ++i) {
    Report& report = reports[i];
    report.grouping = {with_implied(groupings[i].by), groupings[i].edges};
    report.asks_capacity =
        divides_capacity(groupings[i].by, filter) && query_.store().shows_everyone();
    report.rows = report_rows(times[i], groupings[i], filter, capacity_for(groupings[i]));
    report.total = total_of(report.rows);
    report.total.details.runs = times[i].all_runs().runs;
    report.total.details.started = times[i].all_runs().started;
    report.total.details.waits = times[i].all_runs().waits;
    report.counts_runs = parts_.runs;
    if (report.asks_capacity && query_.live())
      report.leaks = advice_on_leaks(make_holder_map(*query_.live()));
    if (parts_.rates) report.currency = parts_.rates->currency();
    report.unknown_runs = times[i].unknown_runs();
  }
  return reports;
}

Strings report_caveats(const Report& report) {
  Strings caveats;
  if (report.total.unindexed_seconds > 0) {
    caveats.push_back(fmt::format(
        "{} of the allocated time has no GPU indices (imported runs, or GPUs without device files)",
        part_of(report.total.unindexed_seconds, report.total.gpu_seconds)));
  }
  if (report.unknown_runs > 0) {
    caveats.push_back(fmt::format("{} {} not counted: it is unknown whether {} held GPUs",
                                  report.unknown_runs,
                                  report.unknown_runs == 1 ? "run is" : "runs are",
                                  report.unknown_runs == 1 ? "it" : "they"));
  }
  if (!report.leaks.empty()) caveats.push_back(report.leaks);
  add_capacity_caveats(report, caveats);
  return caveats;
}

}  // namespace gpuidx
