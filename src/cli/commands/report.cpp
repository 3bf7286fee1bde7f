#include <cmath>
#include <cstdio>

#include "base/error.h"
#include "base/local_time.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/output/watch.h"
#include "cli/report/columns.h"
#include "cli/report/page.h"
#include "query/runs.h"

namespace gpuidx::cli {
namespace {

struct ReportOperands {
  std::optional<Time> start;
  std::optional<Time> end;
  std::string page;  // the file of --html
};

ReportOperands read_report_operands(const Arguments& arguments) {
  ReportOperands operands;
  operands.page = arguments.value("html").value_or("");
  for (const std::string& word : arguments.operands()) {
    if (starts_with(lower(word), "start=")) {
      operands.start = parse_local_time(word.substr(6));
    } else if (starts_with(lower(word), "end=")) {
      operands.end = parse_local_time(word.substr(4));
    } else if (arguments.has("html") && operands.page.empty() && !contains(word, '=')) {
      operands.page = word;
    } else {
      fail("report takes start=TIME, end=TIME and options, but was given '{:.80}'", word);
    }
  }
  return operands;
}

RunFilter read_report_filter(const Arguments& arguments, const ReportOperands& operands) {
  RunFilter filter = read_filter(arguments, operands.start ? 0 : local_midnight(now()));
  filter.window = {operands.start.value_or(filter.window.from),
                   operands.end.value_or(filter.window.to)};
  if (filter.window.from > filter.window.to) {
    fail("the window starts ({}) after it ends ({}); give start= and end=",
         format_local_time(filter.window.from), format_local_time(filter.window.to));
  }
  return filter;
}

// Out of the row's capacity where that is known, else against the longest.
std::string report_bar(const Report& report, const ReportRow& row, double longest) {
  constexpr int kWidth = 20;
  const bool has_capacity = report.total.reported_seconds > 0;
  if (has_capacity && !row.has_capacity()) return "";
  const double whole = has_capacity ? row.reported_seconds : longest;
  const long filled = whole > 0 ? std::lround(row.gpu_seconds / whole * kWidth) : 0;
  std::string bar;
  for (int i = 0; i < kWidth; ++i) bar += i < filled ? "█" : has_capacity ? "░" : "";
  return bar;
}

std::vector<Column> columns_with_bar(const ReportColumns& columns) {
  std::vector<Column> all = columns.columns();
  all.push_back({"Bar"});
  return all;
}

void print_report_table(const Arguments& arguments, const ReportColumns& columns,
                        const Report& report, bool for_people) {
  const bool is_decorated = for_people && !arguments.has("noheader");
  Strings shown = columns.telling_columns(report);
  if (is_decorated) shown.emplace_back("Bar");
  Table table(arguments, columns_with_bar(columns), join(shown, ","));
  double longest = 0;
  for (const ReportRow& row : report.rows) longest = std::max(longest, row.gpu_seconds);
  for (const ReportRow& row : report.rows) {
    Strings cells = columns.cells(report, row, for_people);
    cells.push_back(table.shows("Bar") ? report_bar(report, row, longest) : "");
    table.add(cells);
  }
  if (is_decorated && report.rows.size() > 1 && !arguments.has("format")) {
    Strings cells = columns.total_cells(report);
    cells.emplace_back();
    table.add(cells);
  }
  if (is_decorated) fmt::print("{}\n", columns.title(report));
  table.print();
}

void write_page(const std::string& path, const std::string& page) {
  if (path.empty() || path == "-") return fmt::print("{}", page);
  std::FILE* file = std::fopen(path.c_str(), "we");
  if (file == nullptr) fail_errno("create", path);
  const bool is_written = std::fwrite(page.data(), 1, page.size(), file) == page.size();
  if (std::fclose(file) != 0 || !is_written) fail_errno("write", path);
}

int run_report(const Arguments& arguments) {
  const ReportColumns columns(arguments.list("by"),
                              parse_time_unit(arguments.value("time").value_or(
                                  arguments.has("html") ? "hours" : "minutes")));
  const Table asked(arguments, columns_with_bar(columns));
  if (asked.listed_fields()) return 0;
  if (arguments.has("html") && (arguments.has("json") || !asked.is_for_people())) {
    fail("--html cannot be combined with --json, --csv or -P");
  }
  const ReportOperands operands = read_report_operands(arguments);
  RunQuery query(read_site(arguments), read_report_filter(arguments, operands));
  // A window without a start would otherwise be cut into every day since 1970.
  if (query.filter().window.from == 0 && (columns.is_by_calendar() || arguments.has("html"))) {
    query.start_at_first_run();
  } else {
    query.refuse_unknown_names();
  }
  const Grouping grouping = columns.grouping(query.filter().window);
  const bool shows_usage =
      asked.shows("Used") || asked.shows("Unused") || asked.shows("Unmeasured");
  Reporter reporter(query, shows_usage && !arguments.has("no-usage"));

  if (arguments.has("html")) {
    write_page(operands.page, report_page(reporter, columns));
    return 0;
  }

  const Report report = std::move(reporter.reports({grouping})[0]);
  if (arguments.has("json")) {
    print_json_array(report.rows,
                     [&](const ReportRow& row) { return columns.to_json(report, row); });
  } else {
    print_report_table(arguments, columns, report, asked.is_for_people());
  }
  for (const std::string& caveat : report_caveats(report)) warn(caveat);
  return 0;
}

const Registration kReport({
    "report",
    "GPU time by user, type, node, day and more",
    "[start=TIME] [end=TIME]",
    {{"report --by user,type -S now-30days", "who had how much of which GPUs"},
     {"report -t hourper start=03/01 end=04/01", "Allocated, Down and Idle by type, as in sreport"},
     {"report --by account,month -S 01/01 --csv", "for a spreadsheet"},
     {"report --by node --watch", "today so far, kept up to date"},
     {"report -S now-30days --html gpus.html", "one page with charts, the GPU map and suspects"}},
    Options{
        {"by", "", "LIST",
         "user, account, partition, qos, cluster, type, node, gpu, state, day, week, month",
         "type"},
        {"time", "t", "UNIT",
         "seconds, minutes (default), hours, percent, secper, minper, hourper"},
        {"html", "", "[FILE]", "write one self-contained page (default: to standard output)"},
        {"no-usage", "", nullptr, "leave out used time, which takes a while over long windows"},
    } + filter_options() +
        table_options() + watch_options() + store_options(),
    run_report,
    "The window is today so far unless given. Time is clipped to it to the second, running jobs\n"
    "count, and a shared GPU counts by its share. Down and Idle need `gpuidx census`, and Used\n"
    "needs gpuidx-node. A dash, or an empty cell, is unknown.",
});

}  // namespace
}  // namespace gpuidx::cli
