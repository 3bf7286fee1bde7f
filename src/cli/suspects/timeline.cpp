#include "cli/suspects/timeline.h"

#include <fmt/core.h>

#include "base/local_time.h"

namespace gpuidx::cli {
namespace {

using Entry = SuspectTimeline::Entry;

constexpr size_t kMarksInALine = 72;
constexpr size_t kListedFailures = 15;

void draw_days(const std::vector<Entry>& entries, Time repaired, Strings& lines) {
  std::map<std::string, std::string> days;
  bool is_repair_due = repaired > entries[0].run.start;
  for (const auto& [slot, run, outcome] : entries) {
    if (is_repair_due && run.start >= repaired) {
      days[format_local(repaired, "%F")] += '|';
      is_repair_due = false;
    }
    days[format_local(run.start, "%F")] += "X.-"[static_cast<int>(outcome.result)];
  }
  if (is_repair_due) days[format_local(repaired, "%F")] += '|';
  for (const auto& [date, marks] : days) {
    for (size_t at = 0; at < marks.size(); at += kMarksInALine) {
      lines.push_back(
          fmt::format("  {:<10}  {}", at == 0 ? date : "", marks.substr(at, kMarksInALine)));
    }
  }
}

void list_failures(const std::vector<Entry>& entries, Strings& lines) {
  Strings failures;
  for (const auto& [slot, run, outcome] : entries) {
    if (outcome.result != suspects::Result::kFailed) continue;
    failures.push_back(fmt::format("  {:<12} {}  {:>10}  {:<16} {:>2} GPU  {:<10} {}",
                                   job_label(run), format_local_time(run.start),
                                   format_duration(run.elapsed()), outcome.ending,
                                   gpu_count(run.holds()), run.username, run.job_name));
  }
  if (!failures.empty()) lines.insert(lines.end(), {"", "Its latest failures:"});
  lines.insert(lines.end(), failures.end() - std::min(failures.size(), kListedFailures),
               failures.end());
}

}  // namespace

SuspectTimeline::SuspectTimeline(Reader& store, const SuspectQuery& query,
                                 const SuspectAnswer& answer) {
  const std::set<Gpu>& named = query.filter.gpus;
  if (named.empty()) return;
  RunFilter filter = answer.compared;
  filter.gpus = named;
  for (const Suspicion& row : answer.rows) {
    entries_.try_emplace(row.cluster);
    for (const health::Stay* stay : row.stays()) filter.gpus.insert(stay->card.gpu);
  }
  store.runs(filter, Detail::kBrief, [&](const Run& run) {
    if (entries_.count(run.cluster) == 0) return;
    const Examined& examined = answer.clusters.at(run.cluster);
    for (const Gpu& slot : distinct_gpus(run.holds())) {
      const auto tenant = examined.tenancy.tenant_at(slot, health::middle_of(run.start, run.end));
      if (named.count(tenant.card.gpu) == 0 || tenant.counts_from == kEndOfTime) continue;
      entries_[run.cluster][tenant.card].push_back(
          {slot, run, examined.reports.outcome_of(run, query.failure_states)});
    }
  });
  for (auto& [cluster, cards] : entries_) {
    for (auto& [card, entries] : cards) {
      std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
        return std::tie(a.run.start, a.run.end, a.run.run_id) <
               std::tie(b.run.start, b.run.end, b.run.run_id);
      });
    }
  }
}

Strings SuspectTimeline::draw(const Suspicion& row) const {
  Strings lines;
  for (const auto& [card, entries] : entries_.at(row.cluster)) {
    if (!row.is_about(card)) continue;
    lines.insert(lines.end(), {"", "Runs on " + card.gpu.label() +
                                       " (X failed, . passed, - does not count, | repair):"});
    draw_days(entries, row.repaired, lines);
    list_failures(entries, lines);
  }
  return lines;
}

void SuspectTimeline::add_to(json::Builder& out, const Suspicion& row) const {
  constexpr const char* kResults[] = {"failed", "passed", "ignored"};
  if (entries_.empty()) return;
  out.array("timeline");
  for (const auto& [card, entries] : entries_.at(row.cluster)) {
    if (!row.is_about(card)) continue;
    for (const auto& [slot, run, outcome] : entries) {
      out.object().text("gpu_id", slot.id()).text("run_id", run.run_id).integer("jobid", run.jobid);
      out.text_if("username", run.username).time_if("@start", run.start).time_if("@end", run.end);
      out.text("state", run.state.name()).text_if("exit_code", run.exit_code);
      out.text("result", kResults[static_cast<int>(outcome.result)]).end();
    }
  }
  out.end();
}

}  // namespace gpuidx::cli
