#include "query/report.h"

#include <fmt/core.h>

#include "query/census_records.h"
#include "query/usage_records.h"

namespace gpuidx {
namespace {

// Usage records are joined to runs in memory, so a long window is taken in pieces.
constexpr Time kUsagePiece = 7 * kDay;
constexpr Time kMaxUsagePieces = 200;

// Never 0% or 100% for what is not quite that.
std::string part_of(double part, double whole) {
  const double percent = 100 * part / whole;
  if (percent < 0.1) return "under 0.1%";
  if (percent > 99.9 && part < whole) return "over 99.9%";
  return fmt::format("{:.3g}%", percent);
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
  auto records = read_all(query_.store(), Kind::kCapacity, filter.clusters, capacity_from_json);
  const auto is_live = [&](const Capacity& record) { return record.cluster == live->cluster; };
  if (live && std::none_of(records.begin(), records.end(), is_live)) {
    for (Capacity& node : capacity_of(*live)) records.push_back(std::move(node));
  }
  // Running jobs are known up to slurmctld's answer; later time would look idle.
  return capacity_.emplace(
      std::move(records),
      read_all(query_.store(), Kind::kCensus, filter.clusters, census_series_from_json),
      live ? live->time : now());
}

void Reporter::add_usage(std::vector<AllocationTime>& times) {
  Reader& store = query_.store();
  const RunFilter& filter = query_.filter();
  query_.warn_if_pruned(Kind::kUsage);
  RecordFilter records{filter.window, filter.clusters, filter.nodes};
  if (!has_any_record(store, Kind::kLatestUsage, records) &&
      !has_any_record(store, Kind::kUsage, records)) {
    return;
  }
  const Window whole{filter.window.from, std::min(filter.window.to, now() + kDay)};
  const Time length = std::max(kUsagePiece, (whole.to - whole.from) / kMaxUsagePieces);
  RunFilter runs = query_.stored_filter();
  for (Time from = whole.from; from < whole.to; from += length) {
    runs.window = records.window = {from, std::min(from + length, whole.to)};
    const UsageIndex usage = read_usage(store, records);
    if (usage.empty()) continue;
    const auto add = [&](const Run& run) {
      for (AllocationTime& time : times) time.add_usage(run, usage, runs.window);
    };
    store.runs(runs, Detail::kBrief, add);
    for (const Run& run : query_.running()) add(run);
  }
}

std::vector<Report> Reporter::reports(const std::vector<Grouping>& groupings) {
  const RunFilter& filter = query_.filter();
  std::vector<AllocationTime> times;
  for (const Grouping& grouping : groupings) {
    const Grouping fine = refined(grouping, capacity_for(grouping));
    AllocationTime& time = times.emplace_back(filter, fine);
    for (const Run& run : query_.running()) time.add(run);
    if (filter.window.from == filter.window.to) continue;
    query_.store().gpu_time(
        query_.stored_filter(), fine, [&](const GpuTime& sum) { time.add(sum); },
        [&](const Run& run) { time.add(run); });
  }
  if (wants_usage_) add_usage(times);

  std::vector<Report> reports(groupings.size());
  for (size_t i = 0; i < reports.size(); ++i) {
    Report& report = reports[i];
    report.grouping = {with_implied(groupings[i].by), groupings[i].edges};
    report.asks_capacity =
        divides_capacity(groupings[i].by, filter) && query_.store().shows_everyone();
    report.rows = report_rows(times[i], groupings[i], filter, capacity_for(groupings[i]));
    report.total = total_of(report.rows);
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
  add_capacity_caveats(report, caveats);
  return caveats;
}

}  // namespace gpuidx
