#include "analysis/health/cost.h"

#include <algorithm>

namespace gpuidx::health {
namespace {

// Between the clocks of a node and the controller.
constexpr Time kSlack = 5;

// For a step whose job has no record yet.
Run run_around(const Step& step) {
  Run run;
  run.jobid = step.jobid;
  run.state = State::kRunning;
  run.start = step.start;
  run.end = step.end;
  run.gpu_alloc = {{step.node, "gpu", "", step.gpus, 0, {}, 0}};
  return run;
}

}  // namespace

std::optional<Gpu> CostCounter::slot_among(const std::string& cluster, const std::vector<Gpu>& gpus,
                                           const Window& span) const {
  for (const Gpu& gpu : gpus) {
    const Stay* stay = history_.stay_at(cluster, gpu, middle_of(span.from, span.to));
    if (stay != nullptr && stay->life == &life_ && span.to >= stay->card.since) return gpu;
  }
  return std::nullopt;
}

void CostCounter::add(const Run& run) {
  const auto slot = slot_among(run.cluster, distinct_gpus(run.holds()), {run.start, run.end});
  if (!slot) return;
  ++runs_;
  const suspects::Outcome outcome = reports_[run.cluster].outcome_of(run);
  Entry entry{{run.cluster, run.jobid, job_label(run), run.username, run.state.name()},
              {run.start, run.end}};
  if (outcome.may_lie_with(run, *slot)) {
    HurtJob& job = entry.job;
    entry.counts_until = suspects::own_failures_until(run);
    job.has_failed = !outcome.in_step;
    job.follows_error = outcome.is_alarmed(*slot);
    job.time = job.has_failed ? run.end : outcome.end;
    job.exit_code =
        contains(suspects::kDefaultFailureStates, run.state) ? run.exit_code : run.failed_step_code;
    if (job.has_failed)
      job.gpu_seconds = gpu_weight(run.holds()) * static_cast<double>(run.elapsed());
  }
  entries_.emplace(std::pair(run.cluster, run.jobid), std::move(entry));
}

void CostCounter::add(const Step& step) {
  // The script's own end is the run's.
  if (!to_uint32(step.step_id) || !suspects::failed_by_itself(step)) return;
  const auto slot =
      slot_among(step.cluster, gpus_on(step.node, step.failure_gpus()), {step.start, step.end});
  if (!slot) return;
  auto [found, last] = entries_.equal_range({step.cluster, step.jobid});
  while (found != last && !found->second.span.touches(step.start - kSlack, step.start + kSlack))
    ++found;
  if (found == last || found->second.job.state.empty()) {
    const Run run = run_around(step);
    const suspects::Outcome outcome = reports_[step.cluster].outcome_of(run);
    if (!outcome.may_lie_with(run, *slot)) return;
    const HurtJob job{step.cluster, step.jobid, std::to_string(step.jobid), step.username, ""};
    if (found == last)
      found = entries_.emplace(std::pair(step.cluster, step.jobid), Entry{job, {}, kEndOfTime});
    found->second.job.follows_error |= outcome.is_alarmed(*slot);
  }
  const Time failed_at = step.count == 1 ? step.failure_time() / 1000 : step.end;
  if (failed_at > found->second.counts_until) return;
  HurtJob& job = found->second.job;
  job.failed_steps += step.count;
  job.time = std::max(job.time, failed_at);
  if (!job.has_failed || job.exit_code.empty()) job.exit_code = step.exit_code;
  if (!job.has_failed)
    job.gpu_seconds += static_cast<double>(step.gpus.size() * (step.end - step.start));
}

Cost CostCounter::finish() const {
  Cost cost;
  cost.runs = runs_;
  for (const auto& [key, entry] : entries_) {
    if (entry.counts_until == 0) continue;
    const HurtJob& job = cost.jobs.emplace_back(entry.job);
    cost.failed_runs += job.has_failed;
    cost.failed_steps += job.failed_steps;
    cost.gpu_seconds += job.gpu_seconds;
    if (!job.username.empty()) cost.users.insert(job.username);
  }
  std::stable_sort(cost.jobs.begin(), cost.jobs.end(),
                   [](const HurtJob& a, const HurtJob& b) { return a.time < b.time; });
  return cost;
}

}  // namespace gpuidx::health
