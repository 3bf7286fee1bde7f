#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/output/table.h"
#include "cli/report/calendar.h"
#include "query/report.h"

namespace gpuidx::cli {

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

  // One for each of columns(). People get a word where programs get an empty cell.
  Cells cells(const Report& report, size_t row, bool for_people) const;
  Cells total_cells(const Report& report) const;

  std::string to_json(const Report& report, size_t row) const;

 private:
  void add_measures(const Report& report, const ReportRow& row, bool for_people,
                    Cells& cells) const;

  std::vector<const GroupKey*> keys_;
  bool implies_cluster_ = false;  // the first key was not asked for
  TimeUnit unit_;
  bool compares_;
};

}  // namespace gpuidx::cli
