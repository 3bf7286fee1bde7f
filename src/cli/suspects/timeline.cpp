#include "cli/suspects/timeline.h"

#include <fmt/core.h>

#include <ctime>

#include "base/local_time.h"

namespace gpuidx::cli {
namespace {

using suspects::Result;

constexpr size_t kMarksInALine = 72;
constexpr size_t kListedFailures = 15;

std::string local_date(Time time) { return format_local(time, "%F"); }

}  // namespace

SuspectTimeline::SuspectTimeline(Reader& store, const SuspectQuery& query,
                                 const SuspectAnswer& answer)
    : answer_(answer), failure_states_(query.failure_states) {
  RunFilter filter = answer.compared;
  filter.gpus = query.filter.gpus;
  if (filter.gpus.empty()) return;
  store.runs(filter, Detail::kBrief, [&](const Run& run) {
    for (const Gpu& gpu : distinct_gpus(run.holds())) {
      if (filter.gpus.count(gpu) != 0) runs_[{run.cluster, gpu}].push_back(run);
    }
  });
  for (auto& [gpu, runs] : runs_) {
    std::sort(runs.begin(), runs.end(), [](const Run& a, const Run& b) {
      return std::tie(a.start, a.end, a.run_id) < std::tie(b.start, b.end, b.run_id);
    });
  }
}

suspects::Outcome SuspectTimeline::outcome_of(const Run& run) const {
  const auto reports = answer_.reports.find(run.cluster);
  if (reports == answer_.reports.end())
    return suspects::NodeReports().outcome_of(run, failure_states_);
  return reports->second.outcome_of(run, failure_states_);
}

std::vector<std::pair<Gpu, const std::vector<Run>*>> SuspectTimeline::runs_of(
    const Suspicion& row) const {
  std::vector<std::pair<Gpu, const std::vector<Run>*>> found;
  for (const auto& [key, runs] : runs_) {
    const auto& [cluster, gpu] = key;
    const bool is_its = gpu.node == row.node && row.index.value_or(gpu.index) == gpu.index;

    if (cluster == row.cluster && is_its) found.emplace_back(gpu, &runs);
  }
  return found;
}

void SuspectTimeline::draw_days(const std::vector<Run>& runs, Time repaired, Strings& lines) const {
  std::map<std::string, std::string> days;
  bool is_repair_due = repaired > runs[0].start;
  for (const Run& run : runs) {
    if (is_repair_due && run.start >= repaired) {
      days[local_date(repaired)] += '|';
      is_repair_due = false;
    }
    days[local_date(run.start)] += "X.-"[static_cast<int>(outcome_of(run).result)];
  }
  if (is_repair_due) days[local_date(repaired)] += '|';
  for (const auto& [date, marks] : days) {
    for (size_t at = 0; at < marks.size(); at += kMarksInALine) {
      lines.push_back(
          fmt::format("  {:<10}  {}", at == 0 ? date : "", marks.substr(at, kMarksInALine)));
    }
  }
}

void SuspectTimeline::list_failures(const std::vector<Run>& runs, Strings& lines) const {
  Strings latest;
  for (auto run = runs.rbegin(); run != runs.rend() && latest.size() < kListedFailures; ++run) {
    const suspects::Outcome outcome = outcome_of(*run);
    if (outcome.result != Result::kFailed) continue;
    latest.push_back(fmt::format("  {:<12} {}  {:>10}  {:<16} {:>2} GPU  {:<10} {}",
                                 job_label(*run), format_local_time(run->start),
                                 format_duration(run->elapsed()), outcome.ending,
                                 gpu_count(run->holds()), run->username, run->job_name));
  }
  if (!latest.empty()) lines.insert(lines.end(), {"", "Its latest failures:"});
  lines.insert(lines.end(), latest.rbegin(), latest.rend());
}

Strings SuspectTimeline::draw(const Suspicion& row) const {
  Strings lines;
  for (const auto& [gpu, runs] : runs_of(row)) {
    lines.insert(lines.end(), {"", "Runs on " + gpu.label() +
                                       " (X failed, . passed, - does not count, | repair):"});
    draw_days(*runs, gpu == row.gpu() ? row.card.repaired : 0, lines);
    list_failures(*runs, lines);
  }
  return lines;
}

void SuspectTimeline::add_to(json::Builder& out, const Suspicion& row) const {
  constexpr const char* kResults[] = {"failed", "passed", "ignored"};
  const auto found = runs_of(row);
  if (found.empty()) return;
  out.array("timeline");
  for (const auto& [gpu, runs] : found) {
    for (const Run& run : *runs) {
      out.object().text("gpu_id", gpu.id()).text("run_id", run.run_id).integer("jobid", run.jobid);
      out.text_if("username", run.username).time_if("@start", run.start).time_if("@end", run.end);
      out.text("state", run.state.name()).text_if("exit_code", run.exit_code);
      out.text("result", kResults[static_cast<int>(outcome_of(run).result)]).end();
    }
  }
  out.end();
}

}  // namespace gpuidx::cli
