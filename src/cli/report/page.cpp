#include "cli/report/page.h"

#include <fmt/core.h>
#include <cstdlib>

#include "base/local_time.h"
#include "base/warnings.h"
#include "cli/output/html.h"
#include "cli/suspects/words.h"

namespace gpuidx::cli {
namespace {

constexpr size_t kMaxBars = 12;
constexpr size_t kMaxPageRows = 5000;
constexpr size_t kMostFigures = 8;

// Periods for the chart over time: at most about a hundred, where the window allows.
struct TimeAxis {
  std::vector<Time> edges;
  const char* label_form;
};

TimeAxis time_axis(Window window) {
  const Time length = window.to - window.from;
  if (length > 730 * kDay) return {calendar_edges(window, {"%m"}), "%b %Y"};
  if (length > 100 * kDay) return {calendar_edges(window, {"%V"}), "%b %-d"};
  if (length > 8 * kDay) return {calendar_edges(window, {"%d"}), "%b %-d"};
  Time step = 3 * kHour;
  for (const Time shorter : {kHour, 15 * kMinute, 5 * kMinute, kMinute, Time{10}, Time{1}}) {
    if (length <= 100 * shorter) step = shorter;
  }
  std::vector<Time> edges{window.from};
  const Time past_step = (window.from - local_midnight(window.from)) % step;
  for (Time edge = window.from - past_step + step; edge < window.to; edge += step) {
    edges.push_back(edge);
  }
  edges.push_back(window.to);
  return {edges, step < kMinute ? "%T" : length <= kDay ? "%R" : "%a %R"};
}

// Without those that only the period before had.
std::vector<ReportRow> with_time(const Report& report) {
  std::vector<ReportRow> rows;
  std::copy_if(report.rows.begin(), report.rows.end(), std::back_inserter(rows),
               [](const ReportRow& row) { return row.gpu_seconds + row.reported_seconds > 0; });
  return rows;
}

std::string answer_list(const Findings& found) {
  std::string items;
  for (const auto& [question, answer] : first_answers(found)) {
    items += html::element("dt", "", html::escape(question)) +
             html::element("dd", "", html::escape(answer));
  }
  std::string answers = html::section("answers", "In short", html::element("dl", "", items));
  const auto& before = found.by_type.previous;
  if (!before || before->total.gpu_seconds == 0) return answers;
  const auto column_of = [](const Report& report) {
    return Column{period_name({report.grouping.edges.front(), report.grouping.edges.back()}),
                  Column::kNumber};
  };
  Table table({{"Figure"}, column_of(found.by_type), column_of(*before)}, "all");
  for (const Cells& row : compared_figures(found)) table.add(row);
  return answers + html::section("before", "Beside the period before", html::table(table));
}

std::string page_tile(const std::string& figure, const std::string& meaning, bool alarms = false) {
  return html::element("div", alarms ? "tile alarm" : "tile",
                       html::element("b", "", html::escape(figure)) + html::escape(meaning));
}

std::string page_tiles(const ReportRow& total, size_t users, size_t suspects) {
  std::string tiles = page_tile(in_hours(total.gpu_seconds), "GPU hours allocated");
  if (total.has_capacity()) {
    tiles += page_tile(in_percent(total.gpu_seconds, total.reported_seconds), "of capacity");
  }
  if (total.knows_down()) {
    tiles += page_tile(in_hours(total.down_seconds), "GPU hours seen down");
  }
  if (const auto mean = total.details.effort.util_mean()) {
    tiles += page_tile(in_percent(*mean, 100), "mean utilisation when held");
  }
  tiles += page_tile(std::to_string(users), users == 1 ? "user" : "users");
  // None may also mean too little history, which the ranking's own sentences tell.
  if (suspects > 0)
    tiles += page_tile(std::to_string(suspects), suspects == 1 ? "suspect" : "suspects", true);
  return html::element("div", "tiles", tiles);
}

std::string time_chart(const Report& over_time, const Report& by_type, const char* label_form) {
  std::vector<html::Series> series;
  std::map<std::string, size_t> ranks;
  for (const ReportRow& row : by_type.rows) {
    if (series.size() <= kSeriesColors) {
      series.push_back(
          {series.size() < kSeriesColors ? group_label(row, Dimension::kType) : "other types",
           series_color(series.size())});
    }
    ranks[row.type] = series.size() - 1;
  }
  const bool has_down = over_time.total.down_seconds > 0;
  if (has_down) series.push_back({"down", "down"});
  const std::vector<Time>& edges = over_time.grouping.edges;
  std::vector<html::Bar> bars;
  for (size_t i = 0; i + 1 < edges.size(); ++i) {
    bars.push_back({format_local(edges[i], label_form), std::vector<double>(series.size()), 0,
                    format_local_time(edges[i]) + " to " + format_local_time(edges[i + 1])});
  }
  for (const ReportRow& row : over_time.rows) {
    // A run may have been stored between the two reports.
    if (ranks.count(row.type) == 0) continue;
    const auto length = static_cast<double>(edges[row.period + 1] - edges[row.period]);
    bars[row.period].values[ranks[row.type]] += row.gpu_seconds / length;
    if (has_down) bars[row.period].values.back() += row.down_seconds / length;
    bars[row.period].outline += row.reported_seconds / length;
  }
  return html::column_chart(series, bars, "not held");
}

std::string type_chart(const Report& by_type) {
  std::vector<html::Bar> bars;
  for (const ReportRow& row : with_time(by_type)) {
    std::string note = in_hours(row.gpu_seconds);
    std::vector<double> values{row.gpu_seconds / kHour, 0, 0, 0, 0};
    if (row.has_capacity()) {
      note += fmt::format(" of {} ({:.0f}%)", in_hours(row.reported_seconds),
                          100 * row.gpu_seconds / row.reported_seconds);
      values = {values[0], row.down_seconds / kHour, row.leaked_seconds / kHour,
                row.idle_seconds / kHour, row.unallocated_seconds / kHour};
    }
    bars.push_back({group_label(row, Dimension::kType), values, 0, note});
  }
  return html::bar_chart({{"Allocated", "s0"},
                          {"Down", "down"},
                          {"Leaked", "unused"},
                          {"Free", "spare"},
                          {"Unallocated", "unknown"}},
                         bars, "GPU hours");
}

std::string top_chart(const Report& report, Dimension by) {
  std::vector<ReportRow> rows = with_time(report);
  if (rows.size() > kMaxBars) {
    const std::vector<ReportRow> rest(rows.begin() + kMaxBars - 1, rows.end());
    rows.resize(kMaxBars - 1);
    rows.emplace_back(total_of(rest)).set_name(by, fmt::format("{} others", rest.size()));
  }
  std::vector<html::Bar> bars;
  for (const ReportRow& row : rows) {
    std::vector<double> values{row.gpu_seconds / kHour};
    if (report.has_usage()) {
      values = {row.used_seconds / kHour, row.unused_seconds / kHour,
                row.unmeasured_seconds() / kHour};
    }
    bars.push_back({group_label(row, by), values, 0, in_hours(row.gpu_seconds)});
  }
  if (!report.has_usage()) return html::bar_chart({{"Allocated", "s0"}}, bars, "GPU hours");
  return html::bar_chart(
      {{"Active (5% or more)", "s0"}, {"Held and idle", "unused"}, {"Unmeasured", "faint"}}, bars,
      "GPU hours");
}

// The filter's window and clusters choose the runs that are compared, and the rest chooses rows.
SuspectAnswer rank_suspects(RunQuery& runs) {
  SuspectQuery query;
  query.filter = runs.filter();
  query.filter.states.clear();
  return search_for_suspects(runs.store(), query);
}

Outlined outlined(const SuspectAnswer& answer) {
  Outlined units;
  for (const Suspicion& row : answer.rows) {
    if (row.verdict == suspects::Verdict::kSuspect && row.needs_action())
      units.emplace(row.cluster, row.index ? row.gpu().id() : row.node);
  }
  return units;
}

std::string suspect_ranking(const SuspectAnswer& answer) {
  std::string text;
  for (const std::string& sentence : summarise(answer)) text += html::paragraph(sentence);
  for (const std::string& sentence : shortcomings(answer)) text += html::paragraph(sentence);
  Table table(headings_of(suspect_fields({})), usual_suspect_format(answer));
  for (const Suspicion& row : answer.rows) table.add_fields(suspect_fields(row));
  return answer.rows.empty() ? text : text + html::table(table);
}

std::string holders_now(const Reporter& reporter, const Outlined& suspects) {
  const std::optional<LiveCluster>& live = reporter.query().live();
  if (!live) return "";
  HolderMap map = make_holder_map(*live);
  const NameSet& wanted = reporter.query().filter().nodes;
  const auto is_other = [&](const MapNode& node) {
    return !wanted.empty() && wanted.count(node.name) == 0;
  };
  drop_if(map.nodes, is_other);
  return html::section("holders", "Who held each GPU at " + format_local_time(map.time),
                       html::paragraph("Numbers are Slurm's IDX. Point at one for its job.") +
                           holder_map_html(map, suspects));
}

// Deals the figures out to tables that fit a sheet of paper. Each has the keys.
std::vector<Strings> side_by_side(const Strings& names, const std::vector<Column>& columns) {
  const auto is_figure = [&](const std::string& name) {
    return std::any_of(columns.begin(), columns.end(), [&](const Column& each) {
      return each.name == name && each.content == Column::kNumber;
    });
  };
  const auto first = std::find_if(names.begin(), names.end(), is_figure);
  std::vector<Strings> tables;
  size_t figures = 0;
  for (auto name = first; name != names.end(); ++name, ++figures) {
    const bool is_full =
        *name == "Runs" || (figures >= kMostFigures && !starts_with(*name, "Prev"));
    if (tables.empty() || is_full) {
      tables.emplace_back(names.begin(), first);
      figures = 0;
    }
    tables.back().push_back(*name);
  }
  return tables;
}

std::string asked_table(const Report& report, const ReportColumns& columns) {
  const size_t shown = std::min(report.rows.size(), kMaxPageRows);
  std::string tables;
  for (const Strings& names :
       side_by_side(columns.telling_columns(report, true), columns.columns())) {
    Table table(columns.columns(), join(names, ","));
    for (size_t i = 0; i < shown; ++i) table.add(columns.cells(report, i, true));
    table.add(columns.total_cells(report));
    tables += html::table(table);
  }
  const std::string cut = html::paragraph(
      fmt::format("The first {} of {} rows; --csv gives all.", shown, report.rows.size()));
  return html::section("table", columns.title(report),
                       (shown < report.rows.size() ? cut : "") + tables +
                           (report.has_usage() ? html::paragraph(kActiveMeans) : ""));
}

std::string caveat_list(const Report& by_type) {
  for (const std::string& caveat : report_caveats(by_type)) warn(caveat);
  Strings seen;
  std::string items;
  for (const std::string& text : take_warnings()) {
    if (contains(seen, text)) continue;
    seen.push_back(text);
    items += html::element("li", "", html::escape(upper(text.substr(0, 1)) + text.substr(1) + "."));
  }
  return items.empty() ? ""
                       : html::section("caveats", "Not covered", html::element("ul", "", items));
}

}  // namespace

void spell_times_for_a_page(const Window& window) {
  setenv("SLURM_TIME_FORMAT", window.to - window.from <= kHour ? "%-d %b %Y, %T" : "%-d %b %Y, %R",
         1);
}

std::string period_name(const Window& window) {
  if (window.from == window.to || window.from != local_midnight(window.from) ||
      window.to != local_midnight(window.to))
    return fmt::format("{} to {}",
                       window.from != 0 ? format_local_time(window.from) : "The beginning",
                       format_local_time(window.to));
  const auto spelled = [&](const char* form) {
    return std::pair(format_local(window.from, form), format_local(window.to - 1, form));
  };
  const auto [month, last_month] = spelled("%B %Y");
  if (month == last_month && format_local(window.from, "%d") == "01" &&
      format_local(window.to, "%d") == "01")
    return month;
  const auto [first, last] = spelled("%-d %b %Y");
  return first == last ? first : first + " to " + last;
}

std::string report_page(Reporter& reporter, const ReportColumns& columns) {
  const Window window = reporter.query().filter().window;
  const std::vector<Time> whole{window.from, window.to};
  const TimeAxis axis = time_axis(window);
  enum { kByType, kByUser, kAsked, kByAccount };
  enum { kOverTime, kByGpu };
  std::vector<Report> reports = reporter.reports({{{Dimension::kType}, whole},
                                                  {{Dimension::kUser}, whole},
                                                  columns.grouping(window),
                                                  {{Dimension::kAccount}, whole}});
  const std::vector<Report> plain =
      Reporter(reporter.query(), {})
          .reports({{{Dimension::kType}, axis.edges}, {{Dimension::kGpu}, whole}});
  if (window.to - window.from < window.from / 2 || columns.compares())
    reporter.compare(reports, columns.compares() ? kAsked + 1 : kAsked, period_before(window));
  const SuspectAnswer ranking = rank_suspects(reporter.query());
  const Outlined suspects = outlined(ranking);

  std::string body =
      html::paragraph(fmt::format("{}. Made by gpuidx on {} {}.", period_name(window),
                                  format_local_time(now()), format_local(now(), "%Z")));
  body += page_tiles(reports[kByType].total, with_time(reports[kByUser]).size(), suspects.size());
  if (reports[kByType].total.gpu_seconds > 0) {
    std::map<const Report*, Breakage> known;
    const auto breakage = [&](const Report& report) -> const Breakage& {
      const auto [found, is_new] = known.try_emplace(&report);
      RunFilter of_period = reporter.query().filter();
      of_period.window = {report.grouping.edges.front(), report.grouping.edges.back()};
      if (is_new) found->second = find_breakage(reporter.query().store(), of_period);
      return found->second;
    };
    body += answer_list({reports[kByType], reports[kByUser], breakage, ranking});
  }
  body += caveat_list(reports[kByType]);
  if (with_time(reports[kByType]).empty()) {
    body +=
        html::section("empty", "GPU hours", html::paragraph("No job held a GPU in this window."));
  } else {
    body += html::section("time", "GPUs held, on average",
                          time_chart(plain[kOverTime], reports[kByType], axis.label_form));
    body += html::section("types", "GPU hours by type", type_chart(reports[kByType]));
  }
  if (reports[kByUser].total.gpu_seconds > 0) {
    body += html::element(
        "div", "pair",
        html::section("users", "GPU hours by user", top_chart(reports[kByUser], Dimension::kUser)) +
            html::section("accounts", "GPU hours by account",
                          top_chart(reports[kByAccount], Dimension::kAccount)));
  }
  body += html::section("suspects", "GPUs that may make jobs fail", suspect_ranking(ranking));
  body += holders_now(reporter, suspects);
  body += html::section(
      "load", "How much of the window each GPU was held",
      html::paragraph("Numbers are Slurm's IDX.") + load_map_html(plain[kByGpu], suspects));
  return html::page("GPU report", body + asked_table(reports[kAsked], columns));
}

}  // namespace gpuidx::cli
