#include "analysis/watchdog.h"

#include <fmt/core.h>

#include <map>

namespace gpuidx::watchdog {
namespace {

// So few idle jobs say nothing of a common cause, however few are running.
constexpr size_t kFewJobs = 3;
constexpr const char* kSickCard = "one of its cards is sick or silent; see gpuidx health";

// That which all its GPUs share. A shared card, or one without samples, has none.
IdleSpell common_spell(const Job& job, Time since = 0) {
  IdleSpell common{{0, kEndOfTime}, job.gpus.empty() ? 0.0 : kEndOfTime};
  for (const HeldGpu& held : job.gpus) {
    const IdleSpell spell = present_spell(held, since);
    common = {
        {std::max(common.span.from, spell.span.from), std::min(common.span.to, spell.span.to)},
        std::min(common.seconds, spell.seconds)};
  }
  return common;
}

std::string why_spared(const Run& run, const Policy& policy) {
  for (const auto& [noun, field, name] : policy.exemptions) {
    if (run.*field == name || run.*field == lower(name))
      return fmt::format("its {} is exempt", noun);
  }
  if (run.state != State::kRunning) return "it is suspended";
  if (!run.incomplete.empty() || !run.gpu_alloc) return "it may hold GPUs that are not known";
  return "";
}

std::string why_spared(const Decision& decision, const Policy& policy) {
  const Job& job = *decision.job;
  for (const Run* part : job.parts) {
    if (std::string why = why_spared(*part, policy); !why.empty()) return why;
  }
  // The owner of a job that hangs on a sick card should hear of it.
  if (job.has_sick_card && !decision.is_hung) return kSickCard;
  if (job.run().end - decision.spell.span.to > kStaleAfter) return "its latest samples are old";
  return "";
}

// Says how long the job has been idle, or else hung.
Decision look_at(const Job& job, const Policy& policy) {
  Decision decision{&job, Decision::kLeave, common_spell(job)};
  if (decision.spell.seconds > 0) return decision;
  if (const auto hang = present_hang(hangs_of(job.gpus, policy.hung_after))) {
    decision.spell = {hang->span, static_cast<double>(hang->length())};
    decision.is_hung = true;
  }
  return decision;
}

Decision decide_on(Decision decision, const Policy& policy) {
  decision.why_left = why_spared(decision, policy);
  if (!decision.why_left.empty()) return decision;
  const Job& job = *decision.job;
  const IdleSpell& spell = decision.spell;
  Action warning;
  for (const Action& action : job.actions) {
    if (action.action == "warn") warning = action;
  }
  const std::optional<Time> limit = policy.limit(decision.is_hung);
  const double since_warning = decision.is_hung ? static_cast<double>(spell.span.to - warning.time)
                                                : common_spell(job, warning.time).seconds;
  // A warning lapses when the job works, and is no notice unless it spoke of cancelling.
  if (warning.time < spell.span.from || (limit && warning.grace == 0)) {
    decision.step = Decision::kWarn;
  } else if (job.has_sick_card) {
    decision.why_left = kSickCard;
  } else if (limit && spell.seconds >= *limit &&
             since_warning >= std::max(warning.grace, policy.grace(decision.is_hung))) {
    decision.step = Decision::kCancel;
  } else {
    decision.why_left = "its owner has been warned";
  }
  return decision;
}

Time latest_sample(Run run, const UsageIndex& usage) {
  run.end = kEndOfTime;
  Time latest = 0;
  for (const HeldGpu& held : usage.gpus_of(run)) {
    if (!held.parts.empty()) latest = std::max(latest, held.parts.back().span.to);
  }
  return latest;
}

}  // namespace

uint64_t Job::gpu_count() const {
  uint64_t count = 0;
  for (const Run* part : parts) count += gpuidx::gpu_count(part->holds());
  return count;
}

std::string Job::label() const {
  return run().het_job_id != 0 ? std::to_string(run().het_job_id) : job_label(run());
}

std::vector<Job> jobs_of(std::vector<Run>& runs, const UsageIndex& usage) {
  std::map<uint32_t, Job> by_id;
  for (Run& run : runs) {
    run.end = std::max(run.end, latest_sample(run, usage));
    Job& job = by_id[run.het_job_id != 0 ? run.het_job_id : run.jobid];
    job.parts.insert(run.het_job_offset == 0 ? job.parts.begin() : job.parts.end(), &run);
    for (HeldGpu& held : usage.gpus_of(run)) job.gpus.push_back(std::move(held));
  }
  std::vector<Job> jobs;
  jobs.reserve(by_id.size());
  for (auto& [id, job] : by_id) jobs.push_back(std::move(job));
  return jobs;
}

bool Decision::confirms(const Decision& earlier, Time time) const {
  // By a clock that is ahead, a sample of before would seem new.
  for (const Run* part : earlier.job->parts) time = std::max(time, part->end);
  return step == kCancel && job->run().run_id == earlier.job->run().run_id && spell.span.to > time;
}

std::vector<Decision> decide(const std::vector<Job>& jobs, const Policy& policy) {
  std::vector<Decision> decisions;
  size_t measured = 0;
  size_t idle = 0;  // of all users, since a common cause hits them all
  for (const Job& job : jobs) {
    measured += is_observed_now(job.gpus) ? 1 : 0;
    const Decision seen = look_at(job, policy);
    if (seen.spell.seconds <= 0 || seen.spell.seconds < policy.warn_after) continue;
    ++idle;
    if (!policy.only_user_id || job.run().user_id == policy.only_user_id)
      decisions.push_back(decide_on(seen, policy));
  }
  std::stable_sort(decisions.begin(), decisions.end(),
                   [](auto& a, auto& b) { return a.spell.seconds > b.spell.seconds; });
  const bool is_widespread = idle > kFewJobs && idle > policy.most_idle * measured;
  std::map<Decision::Step, size_t> taken;
  for (Decision& decision : decisions) {
    if (decision.step == Decision::kLeave) continue;
    if (is_widespread) {
      decision.why_left = fmt::format(
          "{} of {} jobs look idle or hung, so a file system, the network or the measurement may "
          "be at fault",
          idle, measured);
    } else if (++taken[decision.step] > policy.cap) {
      decision.why_left = "the cap for one run is reached";
    }
    if (!decision.why_left.empty()) decision.step = Decision::kLeave;
  }
  return decisions;
}

}  // namespace gpuidx::watchdog
