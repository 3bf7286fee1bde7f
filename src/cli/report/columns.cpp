#include "cli/report/columns.h"

#include "base/error.h"
#include "base/local_time.h"

namespace gpuidx::cli {
namespace {

// The plain ones first, so that "sec" is seconds.
constexpr TimeUnit kTimeUnits[] = {
    {"seconds", "seconds", 1, false},  {"minutes", "minutes", kMinute, false},
    {"hours", "hours", kHour, false},  {"percent", nullptr, 1, true},
    {"secper", "seconds", 1, true},    {"minper", "minutes", kMinute, true},
    {"hourper", "hours", kHour, true},
};

// Empty if the row has none.
std::string key_value(const GroupKey& key, const Report& report, const ReportRow& row) {
  if (key.calendar_form == nullptr) return row.name(key.dimension());
  return format_local(report.period_of(row).from, key.calendar_form);
}

std::string key_cell(const GroupKey& key, const Report& report, const ReportRow& row,
                     bool for_people) {
  if (key.dimension() == Dimension::kGpu && !row.node.empty()) {
    return row.gpu_index ? Gpu{row.node, *row.gpu_index}.label() : row.node + ":?";
  }
  const std::string value = key_value(key, report, row);
  return value.empty() && for_people ? key.if_none : value;
}

void add_measures_to(json::Builder& out, const Report& report, const ReportRow& row) {
  out.time_if("@start", report.period_of(row).from).time_if("@end", report.period_of(row).to);
  for (const Measure& measure : measures_of(report, row)) {
    if (measure.value && (measure.unit == Measure::kCount || measure.unit == Measure::kMoney)) {
      out.raw(measure.json_key, measure_cell(measure, false).text);
    } else {
      out.number_if(measure.json_key, measure.value);
    }
  }
  if (row.has_capacity()) out.number("census_coverage", row.covered_seconds / row.reported_seconds);
}

}  // namespace

std::string group_label(const GpuGroup& group, Dimension dimension) {
  return group.name(dimension).empty() ? key_of(dimension).if_none : group.name(dimension);
}

Cell TimeUnit::format(double value, std::optional<double> whole) const {
  const std::string amount = fmt::format("{:.0f}", value / seconds);
  if (!has_percent || !whole) return noun != nullptr ? amount : "";
  const Cell percent = Cell::amount(*whole > 0 ? value / *whole * 100 : 0, 2, "%");
  return noun != nullptr ? Cell(fmt::format("{}({})", amount, percent.text), amount) : percent;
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
    : keys_(parse_group_keys(by, KeysOf::kGpuTime)), unit_(unit), compares_(compares) {
  const auto has = [&](Dimension dimension) { return contains(keys_, &key_of(dimension)); };
  implies_cluster_ = !has(Dimension::kCluster) && (has(Dimension::kNode) || has(Dimension::kGpu));
  if (implies_cluster_) keys_.insert(keys_.begin(), &key_of(Dimension::kCluster));
}

Grouping ReportColumns::grouping(Window window) const {
  std::set<Dimension> by;
  std::vector<const char*> forms;
  for (const GroupKey* key : keys_) {
    if (key->calendar_form != nullptr) {
      forms.push_back(key->calendar_form);
    } else {
      by.insert(key->dimension());
    }
  }
  return {by, calendar_edges(window, forms)};
}

bool ReportColumns::is_by_calendar() const {
  return std::any_of(keys_.begin(), keys_.end(), [](auto* key) { return key->calendar_form; });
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
  columns.reserve(keys_.size());
  for (const GroupKey* key : keys_) columns.push_back({key->title});
  for (const std::string& prefix : compares_ ? Strings{"", "Prev"} : Strings{""}) {
    for (const Measure& measure : measures_of({}, {})) {
      columns.push_back({prefix + measure.title, Column::kNumber});
    }
  }
  columns.push_back({"Bar"});
  return columns;
}

Strings ReportColumns::telling_columns(const Report& report, bool for_people) const {
  const bool has_one_cluster = std::all_of(report.rows.begin(), report.rows.end(), [&](auto& row) {
    return row.cluster == report.rows[0].cluster;
  });
  Strings names;
  for (const GroupKey* key : keys_) names.emplace_back(key->title);
  if (implies_cluster_ && has_one_cluster) names.erase(names.begin());
  for (const Measure& measure : measures_of(report, report.total)) {
    // People would take Active for busy without the mean beside it.
    const bool explains = for_people && measure.unit == Measure::kPercent && measure.value;
    if (!measure.is_telling && !explains) continue;
    names.emplace_back(measure.title);
    if (compares_ && measure.unit != Measure::kShare) names.push_back("Prev" + names.back());
  }
  return names;
}

Cells ReportColumns::with_measures(Cells cells, const Report& report, std::optional<size_t> index,
                                   bool for_people) const {
  const Report* before = compares_ ? report.previous.get() : nullptr;
  for (const Report* period : {&report, before}) {
    if (period == nullptr) break;
    const ReportRow& row = index ? period->rows[*index] : period->total;
    std::optional<double> whole;
    if (row.has_capacity()) whole = row.reported_seconds;
    if (period->total.reported_seconds == 0) whole = period->total.gpu_seconds;
    for (const Measure& measure : measures_of(*period, row)) {
      const Cell cell = measure.value && measure.unit == Measure::kGpuTime
                            ? unit_.format(*measure.value, whole)
                            : measure_cell(measure, for_people);
      cells.push_back(cell.text.empty() && for_people ? "-" : cell);
    }
  }
  cells.emplace_back();  // the bar
  return cells;
}

Cells ReportColumns::cells(const Report& report, size_t row, bool for_people) const {
  Cells cells;
  for (const GroupKey* key : keys_)
    cells.emplace_back(key_cell(*key, report, report.rows[row], for_people));
  return with_measures(std::move(cells), report, row, for_people);
}

Cells ReportColumns::total_cells(const Report& report) const {
  Cells cells(keys_.size());
  cells[implies_cluster_ ? 1 : 0] = "Total";
  return with_measures(std::move(cells), report, std::nullopt, true);
}

std::string ReportColumns::to_json(const Report& report, size_t row) const {
  const ReportRow& group = report.rows[row];
  json::Builder out;
  out.object();
  for (const GroupKey* key : keys_) {
    if (key->dimension() != Dimension::kNode)
      out.text_if(key->json_key, key_value(*key, report, group));
  }
  out.text_if("node", group.node).integer_if("gpu_index", group.gpu_index);
  add_measures_to(out, report, group);
  out.text_if("currency", report.currency.value_or(""));
  if (compares_)
    add_measures_to(out.object("previous"), *report.previous, report.previous->rows[row]);
  return out.finish();
}

}  // namespace gpuidx::cli
