#include "cli/report/columns.h"

#include <cmath>

#include "base/error.h"
#include "base/local_time.h"
#include "cli/report/measures.h"

namespace gpuidx::cli {
namespace {

// The plain ones first, so that "sec" is seconds.
constexpr TimeUnit kTimeUnits[] = {
    {"seconds", "seconds", 1, false},  {"minutes", "minutes", kMinute, false},
    {"hours", "hours", kHour, false},  {"percent", nullptr, 1, true},
    {"secper", "seconds", 1, true},    {"minper", "minutes", kMinute, true},
    {"hourper", "hours", kHour, true},
};

constexpr ReportKey kReportKeys[] = {
    {"cluster", "Cluster", "cluster", Dimension::kCluster, {}, &GpuTime::cluster},
    {"user", "User", "username", Dimension::kUser, {}, &GpuTime::user},
    {"account", "Account", "account", Dimension::kAccount, {}, &GpuTime::account},
    {"parent", "Parent", "parent_account", Dimension::kParent, {}, &GpuTime::parent},
    {"group", "Group", "groupname", Dimension::kGroup, {}, &GpuTime::group},
    {"wckey", "WCKey", "wc_key", Dimension::kWcKey, {}, &GpuTime::wckey},
    {"partition", "Partition", "partition", Dimension::kPartition, {}, &GpuTime::partition},
    {"qos", "QOS", "qos", Dimension::kQos, {}, &GpuTime::qos},
    {"state", "State", "state", Dimension::kState, {}, &GpuTime::state},
    {"type", "Type", "gpu_type", Dimension::kType, {}, &GpuTime::type},
    {"node", "Node", "node", Dimension::kNode, {}, &GpuTime::node},
    {"gpu", "GPU", "gpu_id", Dimension::kGpu, {}, nullptr},
    {"day", "Day", "day", {}, CalendarUnit::kDay, nullptr},
    {"week", "Week", "week", {}, CalendarUnit::kWeek, nullptr},
    {"month", "Month", "month", {}, CalendarUnit::kMonth, nullptr},
};

const ReportKey& parse_report_key(const std::string& text) {
  const std::string wanted = lower(text);
  Strings names;
  for (const ReportKey& key : kReportKeys) {
    if (wanted == key.name || wanted == key.json_key || wanted == std::string(key.name) + "s") {
      return key;
    }
    names.emplace_back(key.name);
  }
  fail("cannot report by '{:.80}'; --by takes {}", text, join(names, ", "));
}

// Empty if the row has none.
std::string key_value(const ReportKey& key, const Report& report, const ReportRow& row) {
  if (key.calendar) return calendar_label(report.period_of(row).from, *key.calendar);
  if (key.member != nullptr) return row.*key.member;
  return row.gpu_index ? Gpu{row.node, *row.gpu_index}.id() : "";
}

std::string key_cell(const ReportKey& key, const Report& report, const ReportRow& row,
                     bool for_people) {
  if (key.dimension == Dimension::kGpu && !row.node.empty()) {
    return row.gpu_index ? Gpu{row.node, *row.gpu_index}.label() : row.node + ":?";
  }
  std::string value = key_value(key, report, row);
  if (!value.empty() || !for_people) return value;
  if (key.dimension == Dimension::kType) return "(untyped)";
  const bool is_optional = key.dimension == Dimension::kAccount ||
                           key.dimension == Dimension::kQos || key.dimension == Dimension::kWcKey;
  return is_optional ? "(none)" : "(unknown)";
}

void add_measures_to(json::Builder& out, const Report& report, const ReportRow& row) {
  out.time_if("@start", report.period_of(row).from).time_if("@end", report.period_of(row).to);
  for (const Measure& measure : measures_of(report, row)) {
    if (measure.value && (measure.unit == Measure::kCount || measure.unit == Measure::kMoney)) {
      out.raw(measure.json_key, format_measure(measure, false));
    } else {
      out.number_if(measure.json_key, measure.value);
    }
  }
  if (row.has_capacity()) out.number("census_coverage", row.covered_seconds / row.reported_seconds);
}

}  // namespace

std::string TimeUnit::format(double value, std::optional<double> whole) const {
  std::string amount = fmt::format("{:.0f}", value / seconds);
  if (!has_percent || !whole) return noun != nullptr ? amount : "";
  const std::string percent = fmt::format("{:.2f}%", *whole > 0 ? value / *whole * 100 : 0);
  return noun != nullptr ? fmt::format("{}({})", amount, percent) : percent;
}

TimeUnit parse_time_unit(std::string_view text) {
  Strings names;
  for (const TimeUnit& unit : kTimeUnits) {
    if (!text.empty() && starts_with(unit.name, lower(text))) return unit;
    names.emplace_back(unit.name);
  }
  fail("unknown time unit '{:.80}'; -t takes {}", text, join(names, ", "));
}

ReportColumns::ReportColumns(const Strings& by, TimeUnit unit, bool compares)
    : unit_(unit), compares_(compares) {
  std::set<std::string> names;
  for (const std::string& text : by) {
    const ReportKey& key = parse_report_key(text);
    if (names.insert(key.name).second) keys_.push_back(key);
  }
  implies_cluster_ = names.count("cluster") == 0 && names.count("node") + names.count("gpu") > 0;
  if (implies_cluster_) keys_.insert(keys_.begin(), parse_report_key("cluster"));
}

Grouping ReportColumns::grouping(Window window) const {
  std::set<Dimension> by;
  std::set<CalendarUnit> units;
  for (const ReportKey& key : keys_) {
    if (key.dimension) by.insert(*key.dimension);
    if (key.calendar) units.insert(*key.calendar);
  }
  return {by, calendar_edges(window, units)};
}

bool ReportColumns::is_by_calendar() const {
  return std::any_of(keys_.begin(), keys_.end(),
                     [](auto& key) { return key.calendar.has_value(); });
}

std::string ReportColumns::title(const Report& report) const {
  const Time from = report.grouping.edges.front();
  std::string text =
      fmt::format("GPU {} from {} to {}", unit_.noun != nullptr ? unit_.noun : "time",
                  from == 0 ? "the beginning" : format_local_time(from),
                  format_local_time(report.grouping.edges.back()));
  if (report.previous) {
    text += fmt::format(", and Prev from {} to {}",
                        format_local_time(report.previous->grouping.edges.front()),
                        format_local_time(report.previous->grouping.edges.back()));
  }
  if (!report.currency.value_or("").empty())
    text += "; cost in " + printable(report.currency.value_or(""));
  if (!unit_.has_percent) return text;
  return text + ", in percent of " + (report.total.reported_seconds > 0 ? "Reported" : "the total");
}

std::vector<Column> ReportColumns::columns() const {
  std::vector<Column> columns;
  for (const ReportKey& key : keys_) columns.push_back({key.title});
  for (const Measure& measure : measures_of({}, {})) {
    columns.push_back({measure.title, Column::kNumber, measure.heading});
  }
  for (size_t i = keys_.size(), end = columns.size(); compares_ && i < end; ++i) {
    const Column now = columns[i];
    columns.push_back(
        {"Prev" + now.name, Column::kNumber, now.heading.empty() ? "" : "Prev" + now.heading});
  }
  return columns;
}

Strings ReportColumns::telling_columns(const Report& report, bool for_people) const {
  const ReportRow& total = report.total;
  const bool has_one_cluster = std::all_of(report.rows.begin(), report.rows.end(), [&](auto& row) {
    return row.cluster == report.rows[0].cluster;
  });
  const bool is_by_hardware =
      report.grouping.by.count(Dimension::kType) + report.grouping.by.count(Dimension::kNode) > 0;
  Strings names;
  for (const ReportKey& key : keys_) names.emplace_back(key.title);
  if (implies_cluster_ && has_one_cluster) names.erase(names.begin());
  const size_t first_measure = names.size();
  names.emplace_back("Allocated");
  if (total.shared_seconds > 0) names.emplace_back("Shared");
  if (report.has_usage()) names.insert(names.end(), {"Used", "Unused", "Unmeasured"});
  if (total.covered_seconds > 0) names.insert(names.end(), {"Down", "Idle"});
  if (total.leaked_seconds > 0) names.insert(names.end() - 1, "Leaked");
  if (total.covered_seconds < total.reported_seconds ||
      (total.reported_seconds == 0 && report.asks_capacity && is_by_hardware)) {
    names.emplace_back("Unallocated");
  }
  if (total.covered_seconds > 0) names.emplace_back("Reported");
  // Each figure comes with the part that it rests on, unless that is all of it.
  const std::vector<Measure> measures = measures_of(report, total);
  for (size_t i = 0; i < measures.size(); ++i) {
    const Measure& measure = measures[i];
    const bool is_wanted =
        measure.unit == Measure::kShare
            ? names.back() == measures[i - 1].title && measure.value < 0.995 && report.counts_runs
            : report.counts_runs || measure.unit == Measure::kMoney ||
                  (for_people && measure.unit == Measure::kPercent);
    if (measure.unit != Measure::kGpuTime && measure.value && is_wanted)
      names.emplace_back(measure.title);
  }
  for (size_t i = names.size(); compares_ && i > first_measure; --i) {
    if (!ends_with(names[i - 1], "Known")) names.insert(names.begin() + i, "Prev" + names[i - 1]);
  }
  return names;
}

void ReportColumns::add_measures(const Report& report, const ReportRow& row, bool for_people,
                                 Strings& cells) const {
  std::optional<double> whole;
  if (row.has_capacity()) whole = row.reported_seconds;
  if (report.total.reported_seconds == 0) whole = report.total.gpu_seconds;
  for (const Measure& measure : measures_of(report, row)) {
    const std::string cell = measure.value && measure.unit == Measure::kGpuTime
                                 ? unit_.format(*measure.value, whole)
                                 : format_measure(measure, for_people);
    cells.push_back(cell.empty() && for_people ? "-" : cell);
  }
}

Strings ReportColumns::cells(const Report& report, size_t row, bool for_people) const {
  Strings cells;
  for (const ReportKey& key : keys_)
    cells.push_back(key_cell(key, report, report.rows[row], for_people));
  add_measures(report, report.rows[row], for_people, cells);
  if (compares_) add_measures(*report.previous, report.previous->rows[row], for_people, cells);
  return cells;
}

Strings ReportColumns::total_cells(const Report& report) const {
  Strings cells(keys_.size());
  cells[implies_cluster_ ? 1 : 0] = "Total";
  add_measures(report, report.total, true, cells);
  if (compares_) add_measures(*report.previous, report.previous->total, true, cells);
  return cells;
}

std::string ReportColumns::to_json(const Report& report, size_t row) const {
  const ReportRow& group = report.rows[row];
  json::Builder out;
  out.object();
  for (const ReportKey& key : keys_) {
    if (key.dimension != Dimension::kNode) out.text_if(key.json_key, key_value(key, report, group));
  }
  out.text_if("node", group.node).integer_if("gpu_index", group.gpu_index);
  add_measures_to(out, report, group);
  out.text_if("currency", report.currency.value_or(""));
  if (compares_)
    add_measures_to(out.object("previous"), *report.previous, report.previous->rows[row]);
  return out.finish();
}

}  // namespace gpuidx::cli
