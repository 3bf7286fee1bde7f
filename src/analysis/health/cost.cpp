#include "analysis/health/cost.h"

#include "analysis/health/advice.h"
#include "analysis/suspects/outcome.h"

namespace gpuidx::health {
namespace {

constexpr Time kSoonAfter = 2 * kMinute;
// Between the clocks of a node and the controller, and between a fault and the collector's round.
constexpr Time kSlack = 5;

}  // namespace

bool CostCounter::is_on_card(const std::string& cluster, const Gpu& gpu, const Window& span) const {
  const Stay* stay = history_.stay_at(cluster, gpu, middle_of(span.from, span.to));
  return stay != nullptr && stay->life == &life_ && span.to >= stay->card.since;
}

void CostCounter::note_failure(HurtJob& job, Time time) const {
  job.time = std::max(job.time, time);
  for (const HealthEvent& event : life_.events) {
    if (event.time < time - kSoonAfter || event.time > time + kSlack) continue;
    job.follows_error |= meaning_of(event).action != Action::kNone;
  }
}

void CostCounter::add(const Run& run) {
  const std::vector<Gpu> gpus = distinct_gpus(run.holds());
  const auto is_ours = [&](const Gpu& gpu) {
    return is_on_card(run.cluster, gpu, {run.start, run.end});
  };
  if (std::none_of(gpus.begin(), gpus.end(), is_ours)) return;
  ++runs_;
  const bool has_failed = suspects::kDefaultFailureStates.count(run.state) != 0;
  Entry entry{{run.cluster, run.jobid, job_label(run), run.username, run.state.name(), has_failed},
              {run.start, run.end},
              !has_failed && run.state != State::kCompleted};
  if (!entry.was_stopped) entry.job.exit_code = has_failed ? run.exit_code : run.failed_step_code;
  if (has_failed) {
    entry.job.gpu_seconds = gpu_weight(run.holds()) * static_cast<double>(run.elapsed());
    note_failure(entry.job, run.end);
  }
  entries_.emplace(std::pair(run.cluster, run.jobid), std::move(entry));
}

void CostCounter::add(const Step& step) {
  auto [found, last] = entries_.equal_range({step.cluster, step.jobid});
  while (found != last && !found->second.span.touches(step.start - kSlack, step.start + kSlack))
    ++found;
  // The script's own end is the run's.
  if (!to_uint32(step.step_id)) return;
  if (found != last) found->second.has_steps = true;
  const Indices& gpus = step.failed_gpus.empty() ? step.gpus : step.failed_gpus;
  const auto is_ours = [&](uint32_t index) {
    return is_on_card(step.cluster, {step.node, index}, {step.start, step.end});
  };
  if (!step.has_failed() || std::none_of(gpus.begin(), gpus.end(), is_ours)) return;
  if (found == last) {
    const HurtJob job{step.cluster, step.jobid, std::to_string(step.jobid), step.username, ""};
    found = entries_.emplace(std::pair(step.cluster, step.jobid), Entry{job, {}, false, true});
  }
  const Time failed_at = step.failed_at != 0 && step.count == 1 ? step.failed_at / 1000 : step.end;
  if (found->second.was_stopped && failed_at >= found->second.span.to - kSlack) return;
  HurtJob& job = found->second.job;
  job.failed_steps += step.count;
  note_failure(job, failed_at);
  if (job.has_failed) return;
  job.exit_code = step.exit_code;
  job.gpu_seconds += static_cast<double>(step.gpus.size() * (step.end - step.start));
}

Cost CostCounter::finish() const {
  Cost cost;
  cost.runs = runs_;
  for (const auto& [key, entry] : entries_) {
    const HurtJob& job = entry.job;
    if (!job.has_failed && job.failed_steps == 0 && (entry.has_steps || job.exit_code.empty()))
      continue;
    cost.jobs.push_back(job);
    if (job.time == 0) cost.jobs.back().time = entry.span.to;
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
