#include <cstdio>

#include "base/error.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/output/table.h"
#include "query/runs.h"
#include "record/run_json.h"
#include "store/reader.h"

namespace gpuidx::cli {
namespace {

bool is_of_job_or_node(Kind kind) { return (rules_of(kind).traits & (kOfJob | kOfNode)) != 0; }

void print_record(const std::string& json) {
  if (std::puts(terminal_safe_json(json).c_str()) == EOF) {
    fail_errno("write to", "standard output");
  }
}

class Exporter {
 public:
  Exporter(Reader& store, RunFilter filter)
      : store_(store), filter_(std::move(filter)), follows_runs_(filter_.picks_runs()) {}

  void runs(bool prints) {
    // Also when nothing else needs the runs, since that tells a missing store from an empty one.
    RunFilter filter = filter_;
    if (!prints && !follows_runs_) filter.run_ids = {"none"};
    store_.runs(filter, prints ? Detail::kWhole : Detail::kBrief, [&](const Run& run) {
      if (prints) print_record(run_to_json(run));
      if (follows_runs_) remember(run);
    });
  }

  void others(Kind kind) {
    RecordFilter filter{filter_.window, filter_.clusters};
    if (is_of_job_or_node(kind)) filter.nodes = filter_.nodes;
    if (follows_runs_ && jobs_.empty()) return;
    if (follows_runs_ && rules_of(kind).has(kOfJob)) {
      for (const auto& [job, span] : jobs_) filter.jobids.insert(job.second);
    }
    store_.records(kind, filter, [&](const json::Value& record) {
      if (is_wanted(kind, record)) print_record(json::serialize(record));
    });
  }

 private:
  void remember(const Run& run) {
    jobs_.emplace(std::pair(run.cluster, run.jobid), Window{run.start, run.end});
    for (const GpuHold& hold : run.holds()) nodes_.emplace(run.cluster, hold.node);
  }

  // A record that names no GPU is about all of its node's.
  bool is_of_wanted_gpu(const json::Value& record, const std::string& node) const {
    const auto index = json::uint32(record, "gpu_index");
    const bool lists_gpus = json::find(record, "gpu_ids") != nullptr;
    return std::any_of(filter_.gpus.begin(), filter_.gpus.end(), [&](const Gpu& gpu) {
      return gpu.node == node && index.value_or(gpu.index) == gpu.index &&
             (!lists_gpus || contains(json::texts(record, "gpu_ids"), gpu.id()));
    });
  }

  bool is_wanted(Kind kind, const json::Value& record) const {
    if (!is_of_job_or_node(kind)) return true;
    // It keeps a restored store from learning the name again. One without digests may hold it.
    if (kind == Kind::kAction && json::text(record, "action") == "forget") {
      return !follows_runs_ && json::find(record, "digests") != nullptr;
    }
    const std::string cluster = json::text(record, "cluster");
    const std::string node = json::text(record, "node");
    if (!filter_.gpus.empty() && !is_of_wanted_gpu(record, node)) return false;
    if (!follows_runs_) return true;
    if (rules_of(kind).has(kOfNode)) return nodes_.count({cluster, node}) != 0;
    // By time too, since another user's job may have had the same id.
    const auto [first, last] =
        jobs_.equal_range({cluster, json::uint32(record, "jobid").value_or(0)});
    const Window span = span_of(record);
    return std::any_of(first, last, [&](const auto& job) {
      return job.second.touches(span.from - kHour, span.to + kHour);
    });
  }

  Reader& store_;
  RunFilter filter_;
  bool follows_runs_;  // other records are then those of the runs' jobs and nodes
  std::multimap<std::pair<std::string, uint32_t>, Window> jobs_;
  std::set<std::pair<std::string, std::string>> nodes_;
};

int run_export(const Arguments& arguments) {
  const std::set<Kind> kinds = parse_kinds(arguments.list("kind"), kinds_with(kExported));
  RunFilter filter = read_filter(arguments, 0);
  // A backup must not depend on this machine's clock.
  if (!arguments.has("endtime")) filter.window.to = kEndOfTime;
  RunQuery query(read_site(arguments), filter, RunQuery::kStored);
  Exporter exporter(query.store(), filter);
  exporter.runs(kinds.count(Kind::kRun) != 0);
  for (const Kind kind : kinds) {
    if (kind != Kind::kRun) exporter.others(kind);
  }

  return 0;
}

const std::string kExportedNames = kind_names(kinds_with(kExported));

const Registration kExport({
    "export",
    "write history out, one JSON line a record",
    "",
    {{"export > history.ndjson", "everything, for a backup or another store"},
     {"export -S 2026-03-01 -E 2026-04-01", "one month"},
     {"export -u ada --kind run", "one user's job records and nothing else"}},
    store_options() + filter_options() + Options{{"kind", "", "LIST", kExportedNames.c_str()}},
    run_export,
    "Without -S, -E and --kind, all history is written. Job records come first. Filters on jobs "
    "also\n"
    "narrow the other kinds, to those jobs and their nodes. 'gpuidx import' reads the output.",
});

}  // namespace
}  // namespace gpuidx::cli
