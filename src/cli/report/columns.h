#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/utc.h"
#include "cli/output/table.h"
#include "query/report.h"

namespace gpuidx::cli {

// The window's ends, and between them every local midnight at which the text of one of these forms
// of strftime changes. Throws Error past kMaxPeriods.
std::vector<Time> calendar_edges(Window window, const std::vector<const char*>& forms);

// last-month, this-week, yesterday and the like, 2026-11 or 2026, up to `current` at most. Throws
// Error.
Window parse_period(std::string_view text, Time current);

// As many months before if it starts a month and spans whole ones, or the same days of the month
// before if it is over a week of its first. Else as many days, or the same length.
Window period_before(const Window& window);

// One of sreport's -t formats.
struct TimeUnit {
  const char* name;
  const char* noun;  // null where only the percentage shows
  double seconds;
  bool has_percent;

  // Rounds as sreport does. `whole` is 100%.
  Cell format(double value, std::optional<double> whole) const;
};

// Takes any beginning of a name, in either case. Throws Error.
TimeUnit parse_time_unit(std::string_view text);

constexpr const char* kActiveMeans =
    "Active is any time at 5% utilisation or more; MeanUtil tells how hard the GPUs worked.";

// A group's name, or a word for its having none.
std::string group_label(const GpuGroup& group, Dimension dimension);

// The columns and cells of a report, for the terminal, JSON and the page.
class ReportColumns {
 public:
  // Throws Error for an unknown item.
  ReportColumns(const Strings& by, TimeUnit unit, bool compares = false);

  Grouping grouping(Window window) const;
  bool is_by_calendar() const;
  bool compares() const { return compares_; }

  // "GPU minutes from ... to ..."
  std::string title(const Report& report) const;

  // All that there are, and the names of those that have something to say of this report.
  std::vector<Column> columns() const;
  Strings telling_columns(const Report& report, bool for_people) const;

  // One for each of columns(); the last, Bar, is left empty. People get a word where programs get
  // an empty cell.
  Cells cells(const Report& report, size_t row, bool for_people) const;
  Cells total_cells(const Report& report) const;

  std::string to_json(const Report& report, size_t row) const;

 private:
  // Those of a row, or of the total.
  Cells with_measures(Cells cells, const Report& report, std::optional<size_t> index,
                      bool for_people) const;

  std::vector<const GroupKey*> keys_;
  bool implies_cluster_ = false;  // the first key was not asked for
  TimeUnit unit_;
  bool compares_;
};

// One figure of a report's row.
struct Measure {
  enum Unit { kGpuTime, kCount, kLength, kPercent, kShare, kJoules, kMoney };

  const char* title;
  const char* json_key;
  std::optional<double> value;  // absent if unknown
  bool is_telling;              // in the total: whether the column shows without -o
  Unit unit = kGpuTime;
};

// Always the same ones, in the same order.
std::vector<Measure> measures_of(const Report& report, const ReportRow& row);

// Of any but GPU time. Programs get the unit's plain number, and people a rounded one.
Cell measure_cell(const Measure& measure, bool for_people);

}  // namespace gpuidx::cli
