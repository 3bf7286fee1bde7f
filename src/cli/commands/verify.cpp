#include <unistd.h>

#include <map>

#include "base/error.h"
#include "base/host_list.h"
#include "base/local_time.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/output/table.h"
#include "cluster/accounting.h"
#include "query/coverage.h"
#include "query/usage_records.h"

namespace gpuidx::cli {
namespace {

constexpr int kDisagrees = 2;

// How long a run may take to reach the store, and to reach slurmdbd.
constexpr Time kStoreLag = 3;
constexpr Time kAccountingLag = kMinute;

// The two sides may put an edge of a run in neighbouring seconds.
constexpr Time kEdgeSlack = 1;

struct Discrepancy {
  Run run;
  std::string problem;  // missing, differs or unaccounted
  std::string detail;
};

struct Audit {
  std::vector<Discrepancy> findings;
  std::map<std::string, size_t> counts;  // by problem
  size_t accounted = 0;
  size_t before_recording = 0;
  bool may_be_early = false;  // a missing run has only just ended

  void add(const Run& run, const std::string& problem, const std::string& detail) {
    findings.push_back({run, problem, detail});
    ++counts[problem];
  }
};

std::string whole_gpus(const Run& run) {
  if (!run.gpu_alloc) return "";
  uint64_t count = 0;
  for (const GpuHold& hold : run.holds()) count += hold.gres == "gpu" ? hold.gpus() : 0;
  return std::to_string(count);
}

std::string differences(const Run& accounted, const Run& stored) {
  Strings found;
  const auto compare = [&](const char* name, const std::string& theirs, const std::string& ours) {
    if (theirs.empty() || ours.empty() || theirs == ours) return;
    found.push_back(fmt::format("{}: sacct {}, store {}", name, theirs, ours));
  };
  const auto compare_time = [&](const char* name, Time theirs, Time ours) {
    if (std::abs(theirs - ours) <= kEdgeSlack) return;
    compare(name, format_local_time(theirs), format_local_time(ours));
  };
  compare("state", accounted.state.name(), stored.state.name());
  if (!stored.is_forgotten()) compare("user", accounted.username, stored.username);
  compare("account", accounted.account, stored.account);
  if (accounted.nodes.empty() && stored.nodes.empty()) return join(found, "; ");
  compare("partition", accounted.partition, stored.partition);
  compare_time("start", accounted.start, stored.start);
  // For a job that ends while it is suspended, accounting keeps the time of the suspension.
  const Time suspended = parse_utc(stored.carried_text("@suspended")).value_or(0);
  if (std::abs(accounted.end - suspended) > kEdgeSlack)
    compare_time("end", accounted.end, stored.end);
  compare("nodes", fold_hosts(expand_hosts(accounted.nodes)),
          fold_hosts(expand_hosts(stored.nodes)));
  // Accounting has an explicit 0 only for GPUs that are no_consume, which it does not count.
  if (!contains(split_list(accounted.carried_text("tres_alloc")), "gres/gpu=0")) {
    compare("GPUs", whole_gpus(accounted), whole_gpus(stored));
  }
  if (accounted.state == State::kCompleted || accounted.state == State::kFailed) {
    compare("exit code", accounted.exit_code, stored.exit_code);
  }
  return join(found, "; ");
}

void note_missing(Audit& audit, const Run& run, Coverage::Fate fate) {
  // Slurm calls no plugin for pending tasks that are cancelled out of an array.
  if (run.array_job_id && run.nodes.empty()) {
    --audit.accounted;
    return;
  }
  if (fate == Coverage::kNotRecorded) {
    ++audit.before_recording;
    return;
  }
  audit.may_be_early |= now() - run.end < kStoreLag;
  if (fate == Coverage::kSwitchedOff)
    return audit.add(run, "missing", "the plugin was not loaded; run gpuidx import --accounting");
  audit.add(run, "missing", fate == Coverage::kWaiting ? "it may still be in the spool" : "");
}

Audit audit_store(Reader& store, const RunFilter& filter, const std::vector<Run>& accounted) {
  const Coverage coverage(store, filter.clusters);
  RunFilter wider = filter;
  wider.users.clear();  // a forgotten person's runs are stored under a label
  wider.window = {std::max<Time>(0, filter.window.from - kEdgeSlack),
                  filter.window.to + kEdgeSlack};
  std::map<std::string_view, const Run*> unmatched;
  for (const Run& run : accounted) unmatched[run.run_id] = &run;
  Audit audit;
  audit.accounted = unmatched.size();
  store.runs(wider, Detail::kWhole, [&](const Run& stored) {
    const auto found = unmatched.find(stored.run_id);
    if (found != unmatched.end()) {
      const std::string detail = differences(*found->second, stored);
      if (!detail.empty()) audit.add(stored, "differs", detail);
      unmatched.erase(found);
    } else if (filter.matches(stored) && !stored.nodes.empty() && stored.end > filter.window.from &&
               stored.end < std::min(filter.window.to, now() - kAccountingLag)) {
      // sacct leaves out jobs that were never eligible, hence only those that ran.
      audit.add(stored, "unaccounted", "");
    }
  });
  for (const auto& [run_id, run] : unmatched) {
    note_missing(audit, *run, coverage.fate_of(run->cluster, run->end));
  }
  std::sort(audit.findings.begin(), audit.findings.end(),
            [](const Discrepancy& a, const Discrepancy& b) {
              return std::tie(a.run.jobid, a.run.end, a.run.run_id) <
                     std::tie(b.run.jobid, b.run.end, b.run.run_id);
            });
  return audit;
}

std::string finding_to_json(const Discrepancy& finding) {
  const auto& [run, problem, detail] = finding;
  json::Builder out;
  add_run_heading(out.object(), run);
  return out.text("problem", problem).text_if("detail", detail).finish();
}

std::string audit_summary(Audit& audit) {
  const size_t agreeing =
      audit.accounted - audit.before_recording - audit.counts["missing"] - audit.counts["differs"];
  std::string summary =
      fmt::format("sacct has {}: {} agree, {} missing, {} differ", counted(audit.accounted, "run"),
                  agreeing, audit.counts["missing"], audit.counts["differs"]);
  if (audit.before_recording > 0) {
    summary +=
        fmt::format(", {} are from before the plugin and not imported", audit.before_recording);
  }
  if (audit.counts["unaccounted"] > 0) {
    summary += fmt::format("; the store has {} more", audit.counts["unaccounted"]);
  }
  return summary;
}

int run_verify(const Arguments& arguments) {
  Table table(
      arguments,
      {{"JobID"}, {"User"}, {"Start"}, {"End"}, {"State"}, {"Problem"}, {"Detail"}, {"RunID"}},
      "JobID,User,End,State,Problem,Detail");
  if (table.listed_fields()) return 0;
  RunFilter filter = read_filter(arguments, local_midnight(now()));
  const SiteConfig site = read_site(arguments);
  if (!site.slurm) fail("verify asks slurmdbd, but there is no slurm.conf on this machine");
  if (!filter.clusters.empty() && filter.clusters.count(site.cluster) == 0) {
    fail("only {} can be verified from this machine", site.cluster);
  }
  filter.clusters = {site.cluster};
  const auto store = open_reader(site.store, warn_incomplete);
  std::vector<Run> accounted;
  RunFilter owners;
  owners.users = filter.users;
  for_each_accounted_run(*site.slurm, filter.window, [&](Run run) {
    if (owners.matches(run)) accounted.push_back(std::move(run));
  });
  Audit audit = audit_store(*store, filter, accounted);
  if (audit.may_be_early) {
    sleep(kStoreLag);
    audit = audit_store(*open_reader(site.store, warn_incomplete), filter, accounted);
  }

  for (const auto& [run, problem, detail] : audit.findings) {
    if (table.is_json()) table.add_json(finding_to_json({run, problem, detail}));
    table.add({job_label(run), run.username, format_local_time(run.start),
               format_local_time(run.end), run.state.name(), problem, detail, run.run_id});
  }
  if (!table.is_for_people() || !audit.findings.empty()) table.print();
  if (table.is_for_people()) {
    fmt::print("{}\n", audit_summary(audit));
  } else {
    warn(audit_summary(audit));
  }
  return audit.counts["missing"] + audit.counts["differs"] > 0 ? kDisagrees : 0;
}

const Registration kVerify({
    "verify",
    "does the store agree with Slurm's accounting",
    "",
    {{"verify -S now-1day", "name the last day's missing or differing runs"},
     {"verify -S 03/01 -E 04/01 --json", "the same for March, for a script"}},
    window_options() + Options{kMeOption} + table_options() + store_options(),
    run_verify,
    "Compares the runs that ended in the window, which starts at midnight. Exits with 2 if any is\n"
    "missing or differs, and with 1 if it cannot tell.",
});

}  // namespace
}  // namespace gpuidx::cli
