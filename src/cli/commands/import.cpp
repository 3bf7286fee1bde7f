#include <unistd.h>

#include "base/local_time.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/output/table.h"
#include "cluster/accounting.h"
#include "cluster/viewer.h"
#include "import/history_parser.h"
#include "import/importer.h"
#include "import/sacct_columns.h"

namespace gpuidx::cli {
namespace {

class ImportProgress {
 public:
  void note(const std::function<std::string()>& place, const ImportCounts& counts) {
    if (now() < next_) return;
    warn(fmt::format("{}, {} records written", place(), counts.runs + counts.other_records));
    next_ = now() + period_;
  }

 private:
  Time period_ = isatty(STDERR_FILENO) != 0 ? 2 : 10;
  Time next_ = now() + period_;
};

void import_file(const std::string& path, const std::string& cluster, const Strings& columns,
                 Importer& importer, ImportProgress& progress) {
  const std::string name = path == "-" ? "standard input" : path;
  const auto place = [&](size_t line) {
    return line == 0 ? name : fmt::format("{}:{}", name, line);
  };
  HistorySink sink;
  sink.record = [&](Record record, size_t line) {
    importer.add(std::move(record), place(line));
    progress.note([&] { return fmt::format("{}: at line {}", name, line); }, importer.counts());
  };
  sink.bad = [&](const std::string& reason, size_t line) {
    importer.add_bad(place(line) + ": " + reason);
  };
  sink.unfinished = [&] { importer.add_unfinished(); };
  sink.warn = [&](const std::string& doubt, size_t line) { warn(place(line) + ": " + doubt); };
  try {
    HistoryParser(cluster, sink, columns).read_file(path);
  } catch (const BadFile& error) {
    const char* rest = error.line == 0 ? "" : "; the rest of the file was not read";
    sink.bad(fmt::format("{}{}", error.what(), rest), error.line);
  } catch (const std::bad_alloc&) {
    fail("there is not enough memory to read {}; put each record on a line of its own", name);
  }
}

// The plugin says when it was off only once it is back.
std::string switched_off_cluster(const SiteConfig& site) {
  return site.slurm && !site.slurm->has_our_plugin() ? site.cluster : "";
}

void import_accounting(const Arguments& arguments, const SiteConfig& site, Importer& importer,
                       ImportProgress& progress) {
  const std::vector<Window> windows = arguments.has("starttime")
                                          ? std::vector{read_filter(arguments, 0).window}
                                          : importer.store().unrecorded_times(site.cluster);
  if (windows.empty()) {
    warn(
        "the plugin has left no gap to fill; for history, say where it starts, as in -S "
        "2024-01-01");
  }
  for (const Window& window : windows) {
    for_each_accounted_run(
        site.slurm.value(), window,
        [&](Run run) {
          std::string origin = "job " + job_label(run);
          importer.add(to_record(std::move(run)), std::move(origin));
        },
        [&](Time time) {
          progress.note([&] { return "slurmdbd: at " + format_local_time(time); },
                        importer.counts());
        });
  }
}

void check_import_sources(const Arguments& arguments, const SiteConfig& site,
                          const std::string& cluster) {
  if (!arguments.has("accounting")) {
    if (arguments.has("starttime") || arguments.has("endtime")) fail("-S and -E need --accounting");
    if (arguments.operands().empty())
      fail("import needs a file, - for standard input, or --accounting");
    return;
  }
  if (!site.slurm || !has_accounting(*site.slurm)) {
    fail("--accounting needs a slurm.conf whose AccountingStorageType is slurmdbd");
  }
  if (cluster != site.cluster)
    fail("--accounting reads only this machine's cluster, {}", site.cluster);
  if (arguments.has("endtime") && !arguments.has("starttime")) fail("-E needs -S");
  read_filter(arguments, 0);
  if (!sees_all_of_accounting(*site.slurm)) {
    fail(
        "slurmdbd keeps jobs private, so you may see only a part of them; run import --accounting "
        "as root, SlurmUser or an operator");
  }
}

struct ImportFigure {
  const char* key;
  const char* meaning;
  int64_t ImportCounts::*member;
};

constexpr ImportFigure kImportFigures[] = {
    {"runs", "runs written", &ImportCounts::runs},
    {"without_indices", "of them without GPU indices", &ImportCounts::without_indices},
    {"other_records", "other records written", &ImportCounts::other_records},
    {"already_stored", "skipped, already in the store", &ImportCounts::already_stored},
    {"after_mark", "skipped, later than what the plugin has delivered", &ImportCounts::after_mark},
    {"unfinished", "skipped, unfinished", &ImportCounts::unfinished},
    {"of_the_present", "skipped, marks and other records of the present",
     &ImportCounts::of_the_present},
    {"bad", "bad lines or files", &ImportCounts::bad},
};

void print_import_counts(const ImportCounts& counts, bool as_json) {
  json::Builder out;
  out.object();
  for (const auto& [key, meaning, member] : kImportFigures) {
    out.integer(key, counts.*member);
    if (!as_json && (counts.*member > 0 || member == &ImportCounts::runs)) {
      fmt::print("{}: {}\n", meaning, counts.*member);
    }
  }
  if (as_json) print_json_array({out.finish()});
}

int run_import(const Arguments& arguments) {
  const Strings given = arguments.list("cluster");
  if (given.size() > 1) fail("-M takes one cluster, not '{}'", join(given, ","));
  const Strings columns = arguments.list("columns");
  if (!columns.empty()) check_sacct_columns(SacctColumns(columns, "|").names());
  SiteConfig site = read_site(arguments);
  const std::string cluster = given.empty() ? site.cluster : lower(given[0]);
  check_import_sources(arguments, site, cluster);
  close_store_if_private(site);
  Importer importer(site.store, warn, switched_off_cluster(site));
  ImportProgress progress;
  try {
    if (arguments.has("accounting")) import_accounting(arguments, site, importer, progress);
    for (const std::string& path : arguments.operands()) {
      import_file(path, cluster, columns, importer, progress);
    }
    importer.finish();
  } catch (const Error& error) {
    print_import_counts(importer.counts(), arguments.has("json"));
    fail("{}. The import stopped after writing {} records; run it again to add the rest",
         error.what(), importer.counts().runs + importer.counts().other_records);
  }
  print_import_counts(importer.counts(), arguments.has("json"));
  return importer.counts().bad > 0 ? 1 : 0;
}

const Registration kImport({
    "import",
    "add history: from slurmdbd, our own records, or what sacct or another plugin wrote",
    "[FILE...]",
    {{"import --accounting -S 2024-01-01", "history straight from slurmdbd"},
     {"import --accounting", "the runs that ended while the plugin was switched off"},
     {"import history.ndjson", "what gpuidx export wrote"},
     {"import -M lab sacct.json", "from sacct -aD -S 2024-01-01 --json"},
     {"import -M lab sacct.txt dumps.txt", "sacct's runs, with indices from scontrol -d show job"},
     {"import -M lab stock.ndjson.gz", "documents or search hits of the stock plugin"},
     {"import --store ./copy -", "from standard input into a new directory"}},
    Options{{"accounting", "", nullptr, "read this cluster's runs from slurmdbd"},
            kPeriodOption,
            {"starttime", "S", "TIME", "with --accounting: runs that ended from then on"},
            {"endtime", "E", "TIME", "and up to then (default: now)"},
            {"cluster|clusters", "M", "NAME",
             "the cluster of runs that name none (default: this machine's)"},
            {"columns", "", "LIST", "sacct's -o, for a file without a header"},
            {"json", "", nullptr, "print the counts as JSON"}} +
        store_options(),
    run_import,
    "A file's first lines tell what it holds: JSON, sacct's output in any form, Open XDMoD's\n"
    "input, a jobcomp/filetxt log, or dumps of scontrol or squeue --json. Importing again adds\n"
    "only what is new or better. Slurm's times are read in the local zone (TZ). Exits with 1 if\n"
    "a line was bad or a file empty; the good lines are stored all the same.",
});

}  // namespace
}  // namespace gpuidx::cli
