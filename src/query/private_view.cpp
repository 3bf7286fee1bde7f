#include "query/private_view.h"

#include <map>

#include "record/delivery_status.h"

namespace gpuidx {
namespace {

// Enough for an answer to say that it may lack something, and nothing of which jobs or how many.
DeliveryStatus without_details(const DeliveryStatus& status) {
  DeliveryStatus told;
  told.cluster = status.cluster;
  told.recording_since = status.recording_since;
  told.not_recording = status.not_recording;
  told.seen = status.seen;
  const bool is_behind = status.is_behind(status.seen);
  told.backlog = is_behind ? 1 : 0;
  // To the second, it would be when someone's job ended.
  told.delivered_through =
      status.delivered_through - status.delivered_through % (is_behind ? kHour : kMinute);
  told.set_aside = status.set_aside > 0 ? 1 : 0;
  told.dropped = status.dropped > 0 ? 1 : 0;
  told.last_dropped = status.dropped > 0 ? (status.last_dropped / kDay + 1) * kDay : 0;
  return told;
}

}  // namespace

void PrivateView::runs(const RunFilter& filter, Detail detail, const RunVisitor& visit) {
  RunFilter narrowed = filter;
  if (!viewer_.sees_all && viewer_.coordinated.empty())
    narrowed.users = {viewer_.name, std::to_string(viewer_.uid)};
  store_.runs(narrowed, detail, [&](const Run& run) {
    if (!viewer_.may_see(run) || !filter.matches(run)) return;
    if (viewer_.sees_all || viewer_.owns(run) || run.carried.empty()) return visit(run);
    // slurmctld gives a batch script to its owner and to operators, but not to a coordinator.
    Run shown = run;
    shown.drop_carried("script");
    visit(shown);
  });
}

void PrivateView::records(Kind kind, const RecordFilter& filter, const RecordVisitor& visit) {
  if (viewer_.sees_all) return store_.records(kind, filter, visit);
  if (kind == Kind::kMark) {
    // Filtered afterwards, or a filter could ask what was taken out.
    store_.records(kind, {}, [&](const json::Value& record) {
      const json::Document told =
          json::parse(to_record(without_details(delivery_status_from_json(record))).json);
      if (matches(filter, told)) visit(told);
    });
  } else if (kind == Kind::kAction) {
    store_.records(kind, filter, [&](const json::Value& record) {
      if (json::text(record, "action") == "prune") visit(record);
    });
  }
  if (rules_of(kind).has(kShownWithJob)) job_records(kind, filter, visit);
  if (rules_of(kind).has(kShownWithNode) && viewer_.sees_nodes) store_.records(kind, filter, visit);
}

// A record is shown only with a visible run of its job, at its time, and of the same person.
void PrivateView::job_records(Kind kind, RecordFilter filter, const RecordVisitor& visit) {
  std::multimap<std::pair<std::string, uint32_t>, std::pair<Window, std::string>> visible;
  const auto note = [&](const Run& run) {
    if (!viewer_.may_see(run) || (!filter.jobids.empty() && filter.jobids.count(run.jobid) == 0))
      return;
    const Window span{run.start - kMinute, run.is_live() ? kEndOfTime : run.end + kMinute};
    visible.emplace(std::pair(run.cluster, run.jobid), std::pair(span, run.username));
  };
  if (!running_) running_ = ask_running_();
  for (const Run& run : *running_) note(run);
  RunFilter of_records{filter.window, filter.clusters};
  of_records.window.from = std::max<Time>(0, filter.window.from - kMinute);
  for (const uint32_t id : filter.jobids) of_records.jobs.push_back({id, {}, std::nullopt});
  runs(of_records, Detail::kBrief, note);
  if (visible.empty()) return;
  filter.jobids.clear();
  for (const auto& [job, run] : visible) filter.jobids.insert(job.second);
  store_.records(kind, filter, [&](const json::Value& record) {
    const auto [first, last] = visible.equal_range(
        {json::text(record, "cluster"), json::uint32(record, "jobid").value_or(0)});
    const Window span = span_of(record);
    const std::string owner = json::text(record, "username");
    const auto is_its_run = [&](const auto& entry) {
      const auto& [time, username] = entry.second;
      return time.touches(span.from, span.to) &&
             (owner.empty() || owner == username || viewer_.is_named(owner));
    };
    if (std::any_of(first, last, is_its_run)) visit(record);
  });
}

}  // namespace gpuidx
