#include "query/run_review.h"

#include <algorithm>

#include "analysis/capacity_history.h"
#include "base/error.h"
#include "base/host_list.h"
#include "base/warnings.h"
#include "query/holder_map.h"
#include "query/job_actions.h"
#include "query/suspect_search.h"

namespace gpuidx {
namespace {

std::optional<HeldSuspect> as_held(const Suspicion& row, const Run& run,
                                   const health::CardHistory& cards) {
  if (row.cluster != run.cluster || !calls_for_action(row.verdict) || row.repaired > run.end)
    return std::nullopt;
  HeldSuspect suspect{row.label(), {}, row.tally.runs, row.tally.failures};
  for (const Gpu& gpu : distinct_gpus(run.holds())) {
    const health::Stay* stay =
        cards.stay_at(run.cluster, gpu, health::middle_of(run.start, run.end));
    const bool is_that_card =
        row.life != nullptr ? stay != nullptr && stay->life == row.life : gpu == row.gpu();
    if (row.index ? is_that_card : gpu.node == row.node) suspect.gpus.push_back(gpu);
  }
  const bool has_its_node = !row.index && contains(expand_hosts(run.nodes), row.node);
  return has_its_node || !suspect.gpus.empty() ? std::optional(suspect) : std::nullopt;
}

}  // namespace

std::vector<RunReview> review_runs(RunQuery& query, const MeasuredRuns& found, Time hung_after) {
  std::vector<RunReview> reviews;
  JobActions actions = read_job_actions(query.store(), found.runs);
  RecordFilter of_jobs{kNoTime};
  NameSet nodes;
  std::set<uint32_t> running;
  for (const Run& run : found.runs) {
    std::vector<HeldGpu> gpus = found.usage.gpus_of(run);
    for (const HeldGpu& held : gpus) {
      if (held.gpu) nodes.insert(held.gpu->node);
    }
    const Idleness idleness = idleness_of(gpus);
    reviews.push_back({run, std::move(gpus), idleness});
    reviews.back().actions = actions[run.run_id];
    of_jobs.clusters.insert(run.cluster);
    of_jobs.jobids.insert(run.jobid);
    if (run.is_live()) running.insert(run.jobid);
    if (run.start != 0) of_jobs.window.widen(run.start - kMinute, run.end + kHour);
  }

  std::map<UsageIndex::Job, std::vector<Step>> steps;
  std::vector<HealthEvent> events;
  if (!nodes.empty() && of_jobs.window.from <= of_jobs.window.to) {
    for (const Kind kind : {Kind::kStep, Kind::kHealth}) query.warn_if_pruned(kind);
    query.store().records(Kind::kStep, of_jobs, [&](const json::Value& record) {
      Step step = step_from_json(record);
      // Where a step has ended well matters only while other nodes may wait.
      if (step.has_failed() || running.count(step.jobid) != 0)
        steps[{step.jobid, step.cluster}].push_back(std::move(step));
    });
    events = read_all(query.store(), Kind::kHealth, {of_jobs.window, of_jobs.clusters, nodes},
                      health_event_from_json);
    drop_if(events, [&](const HealthEvent& event) {
      return event.time < of_jobs.window.from && event.xid;
    });
  }
  for (RunReview& review : reviews) {
    const Run& run = review.run;
    review.diagnosis =
        diagnose(run, review.gpus, steps[{run.jobid, run.cluster}], events, hung_after);
  }
  return reviews;
}

void add_resources(RunQuery& query, const std::vector<RunReview*>& reviews) {
  const std::vector<Capacity> records = known_capacities(query);
  std::map<std::string, NameSet> types;  // by cluster
  for (const auto& [name, node] : latest_capacities(records)) {
    for (const auto& [type, count] : node->gpus) types[node->cluster].insert(type);
  }
  const SiteConfig& site = query.site();
  std::vector<RunReview*> own;
  std::vector<Run> runs;
  for (RunReview* review : reviews) {
    const Run& run = review->run;
    review->cluster_types.assign(types[run.cluster].begin(), types[run.cluster].end());
    review->resources.cpus = run.total_cpus;
    if (run.cluster != site.cluster || run.run_id.empty()) continue;
    own.push_back(review);
    runs.push_back(run);
  }
  if (runs.empty() || !site.slurm || !is_own_store(site, query.store())) return;
  try {
    const std::vector<RunResources> resources = run_resources(*site.slurm, runs);
    for (size_t i = 0; i < own.size(); ++i) {
      own[i]->resources = resources[i];
      if (!resources[i].cpus) own[i]->resources.cpus = runs[i].total_cpus;
    }
  } catch (const Error& error) {
    warn(fmt::format("the use of CPUs and memory is missing: {}", error.what()));
  }
}

void add_suspects(Reader& store, std::vector<RunReview>& reviews) {
  std::vector<RunReview*> unexplained;
  SuspectQuery query;
  Time latest = 0;
  for (RunReview& review : reviews) {
    const Diagnosis& diagnosis = review.diagnosis;
    if (!diagnosis.has_failed() || !diagnosis.outcome.alarms.empty() || review.gpus.empty())
      continue;
    unexplained.push_back(&review);
    query.filter.clusters.insert(review.run.cluster);
    latest = std::max(latest, review.run.end);
  }
  if (unexplained.empty()) return;
  // The window of `suspects`, or for an old run one as long around it.
  const Time until =
      latest >= now() - kUsualSuspectWindow ? now() : latest + kUsualSuspectWindow / 3;
  query.filter.window = {until - kUsualSuspectWindow, until};
  const SuspectAnswer answer = search_for_suspects(store, query);
  for (RunReview* review : unexplained) {
    for (const Suspicion& row : answer.rows) {
      if (auto held = as_held(row, review->run, *answer.cards))
        review->diagnosis.suspects.push_back(std::move(*held));
    }
  }
}

}  // namespace gpuidx
