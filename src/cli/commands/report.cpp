#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "base/error.h"
#include "base/file.h"
#include "base/local_time.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/output/watch.h"
#include "cli/report/columns.h"
#include "cli/report/page.h"

namespace gpuidx::cli {
namespace {

// sreport's start= and end= stand for -S and -E, and a bare word for the file of --html.
Arguments with_operands(Arguments arguments) {
  for (const std::string& word : arguments.operands()) {
    const std::string name = lower(word.substr(0, word.find('=') + 1));
    if (name == "start=" || name == "end=") {
      if (arguments.has("period")) fail("{}", kPeriodOrWindow);
      arguments.add(name == "start=" ? "starttime" : "endtime", word.substr(name.size()));
    } else if (name.empty() && arguments.has("html") &&
               arguments.value("html").value_or("").empty()) {
      arguments.add("html", word);
    } else {
      fail("report takes start=TIME, end=TIME and options, but was given '{:.80}'", word);
    }
  }
  return arguments;
}

void read_tres(const Strings& items, RunFilter& filter) {
  constexpr std::string_view kTyped = "gres/gpu:";
  NameSet types;
  bool wants_all = false;
  for (const std::string& item : items) {
    const std::string name = (starts_with(lower(item), "gpu") ? "gres/" : "") + lower(item);
    if (starts_with(name, kTyped)) {
      types.insert(name.substr(kTyped.size()));
    } else if (name == "gres/gpu" || name == "all") {
      wants_all = true;
    } else {
      fail("--tres takes gres/gpu or gres/gpu:TYPE; for {:.40}, ask sreport", item);
    }
  }
  if (!wants_all) filter.gpu_types.merge(types);
}

std::optional<Rates> read_rates(const Arguments& arguments) {
  constexpr size_t kMaxRates = 1 << 20;
  const auto path = arguments.value("rates");
  if (!path) return std::nullopt;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path->c_str(), "re"),
                                                             std::fclose);
  std::string text(kMaxRates + 1, '\0');
  if (file) text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (!file || std::ferror(file.get()) != 0) fail_errno("read", *path);
  try {
    if (text.size() > kMaxRates) fail("it is larger than 1 MiB");
    return Rates(text);
  } catch (const Error& error) {
    fail("{}: {}", *path, error.what());
  }
}

ReportParts wanted_parts(const Arguments& arguments, const Table& asked) {
  const auto shows_any = [&](const Strings& names) {
    return std::any_of(names.begin(), names.end(),
                       [&](auto& name) { return asked.shows(name) || asked.shows("Prev" + name); });
  };
  const bool tells_all = arguments.has("json") || arguments.has("html") || arguments.has("long") ||
                         arguments.has("format");
  return {!arguments.has("no-usage") && shows_any({"Active", "Hung", "HeldIdle", "Unmeasured",
                                                   "MeanUtil", "UtilKnown", "kWh", "kWhKnown"}),
          tells_all && shows_any({"Runs", "MedianWait", "WaitKnown"}), read_rates(arguments),
          read_hung_after(arguments)};
}

RunQuery open_query(const Arguments& arguments) {
  RunFilter filter = read_filter(arguments, local_midnight(now()));
  filter.skips_drains = true;
  if (arguments.has("html")) spell_times_for_a_page(filter.window);
  read_tres(arguments.list("tres"), filter);
  if (arguments.has("sub-accounts") && filter.accounts.empty()) fail("--sub-accounts needs -A");
  RunQuery query(read_site(arguments), filter);
  if (!arguments.has("sub-accounts")) return query;
  filter.accounts.merge(accounts_below(query));
  return query.with_filter(filter);
}

void explain_empty_account(const Arguments& arguments, RunQuery& query) {
  if (!arguments.has("accounts") || arguments.has("sub-accounts")) return;
  const NameSet below = accounts_below(query);
  if (below.empty()) return;
  warn(fmt::format("no job ran in {} itself; --sub-accounts takes in {:.200}",
                   join(arguments.list("accounts"), ", "),
                   join({below.begin(), below.end()}, ", ")));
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

void print_report_table(const Arguments& arguments, const ReportColumns& columns,
                        const Report& report, bool for_people) {
  const bool is_decorated = for_people && !arguments.has("noheader");
  Strings shown = columns.telling_columns(report, is_decorated);
  if (is_decorated && !report.counts_runs && !columns.compares()) shown.emplace_back("Bar");
  Table table(arguments, columns.columns(), join(shown, ","));
  double longest = 0;
  for (const ReportRow& row : report.rows) longest = std::max(longest, row.gpu_seconds);
  for (size_t row = 0; row < report.rows.size(); ++row) {
    Cells cells = columns.cells(report, row, for_people);
    if (table.shows("Bar")) cells.back() = report_bar(report, report.rows[row], longest);
    table.add(cells);
  }
  if (is_decorated && report.rows.size() > 1 && !arguments.has("format"))
    table.add(columns.total_cells(report));
  if (is_decorated) fmt::print("{}\n", columns.title(report));
  table.print();
  if (is_decorated && table.shows("Active")) fmt::print("{}\n", kActiveMeans);
  if (is_decorated && table.shows("Hung"))
    fmt::print("Hung is the part of Active in which jobs hung; gpuidx idle lists them.\n");
}

// The old page stands until the new one is whole, also on a full disk.
void write_page(const std::string& name, const std::string& page) {
  if (name.empty() || name == "-") return fmt::print("{}", page);
  const mode_t mask = umask(0);
  umask(mask);
  struct stat old {};
  if (stat(name.c_str(), &old) != 0) return replace_file(name, page, 0666 & ~mask, &File::sync);
  const File in_place(name, O_WRONLY);
  if (!S_ISREG(old.st_mode)) return in_place.write(page);
  const std::unique_ptr<char, decltype(&std::free)> real(realpath(name.c_str(), nullptr),
                                                         std::free);
  if (!real) fail_errno("find", name);
  if (access(parent_of(real.get()).c_str(), W_OK) != 0 ||
      (geteuid() != 0 && geteuid() != old.st_uid)) {
    // No file of the same owner can take its place, so room is taken before it is touched.
    errno = posix_fallocate(in_place.descriptor(), 0, static_cast<off_t>(page.size()));
    if (errno != 0) fail_errno("write", name);
    in_place.write(page);
    if (ftruncate(in_place.descriptor(), static_cast<off_t>(page.size())) != 0)
      fail_errno("write", name);
    return;
  }
  replace_file(real.get(), page, old.st_mode & ALLPERMS, [&](const File& draft) {
    [[maybe_unused]] const int may_be_refused = fchown(draft.descriptor(), old.st_uid, old.st_gid);
    draft.sync();
  });
}

int run_report(const Arguments& given) {
  const Arguments arguments = with_operands(given);
  const ReportColumns columns(arguments.list("by"),
                              parse_time_unit(arguments.value("time").value_or(
                                  arguments.has("html") ? "hours" : "minutes")),
                              arguments.has("compare"));
  if (columns.compares() && columns.is_by_calendar()) {
    fail(
        "--compare sets two periods side by side, and so does --by day, week or month; give one of "
        "them");
  }
  Table asked(arguments, columns.columns());
  if (asked.listed_fields()) return 0;
  if (arguments.has("html") && !asked.is_for_people()) {
    fail("--html cannot be combined with --json, --csv or -P");
  }
  const ReportParts parts = wanted_parts(arguments, asked);
  RunQuery query = open_query(arguments);
  // A window without a start would otherwise be cut into every day since 1970.
  if (query.filter().window.from == 0 && (columns.is_by_calendar() || arguments.has("html"))) {
    query.start_at_first_run();
  } else {
    query.refuse_unknown_names();
  }
  Reporter reporter(query, parts);

  if (arguments.has("html")) {
    const std::string file = arguments.value("html").value_or("");
    const std::string page = report_page(reporter, columns);
    try {
      write_page(file, page);
    } catch (const Error& error) {
      fail("{} was not written: {}", file, error.what());
    }
    return 0;
  }

  std::vector<Report> reports = reporter.reports({columns.grouping(query.filter().window)});
  if (columns.compares()) reporter.compare(reports, 1, period_before(query.filter().window));
  const Report& report = reports[0];
  if (report.rows.empty()) explain_empty_account(arguments, query);
  if (arguments.has("json")) {
    for (size_t i = 0; i < report.rows.size(); ++i) asked.add_json(columns.to_json(report, i));
    asked.print();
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
     {"report --period last-month --html gpus.html", "the month on one page"},
     {"report --period last-month --by account -l --rates FILE",
      "runs, wait, use, energy and cost"},
     {"report --period 2026-11 --compare", "each figure beside October's"},
     {"report -t hourper start=03/01 end=04/01", "Allocated, Down and Free by type, as in sreport"},
     {"report --by account,month -S 2026-01 --csv", "for a spreadsheet"},
     {"report --by node --watch", "today so far, kept up to date"}},
    Options{
        {"by", "", "LIST", group_key_names(KeysOf::kGpuTime), "type"},
        {"long", "l", nullptr, "also runs, median wait, mean utilisation and energy"},
        {"rates", "", "FILE",
         "also cost, by lines of TYPE=PRICE for a GPU hour, default= and currency="},
        {"compare", "", nullptr, "set each figure beside that of the period before"},
        {"sub-accounts|tree", "", nullptr, "with -A: also the accounts below, as in sreport"},
        {"tres", "T", "LIST", "as in sreport: gres/gpu, or gres/gpu:TYPE"},
        {"time", "t", "UNIT",
         "seconds, minutes (default), hours, percent, secper, minper, hourper"},
        {"html", "", "[FILE]", "write one self-contained page (default: to standard output)"},
        {"no-usage", "", nullptr, "leave out all that gpuidx-node measured"},
        kHungAfterOption,
    } + filter_options() +
        table_options() + watch_options() + store_options(),
    run_report,
    "The window is today so far unless given. Time is clipped to it to the second, running jobs\n"
    "count, and a shared GPU counts by its share. Down and Free need `gpuidx census`. Active,\n"
    "HeldIdle, MeanUtil and kWh need gpuidx-node. A dash, or an empty cell, is unknown.",
});

}  // namespace
}  // namespace gpuidx::cli
