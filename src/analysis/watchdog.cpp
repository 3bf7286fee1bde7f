#include "analysis/watchdog.h"

#include <fmt/core.h>

namespace gpuidx::watchdog {
namespace {

// A collector reports every two minutes at the least.
constexpr Time kStaleAfter = 3 * kMinute;
// So few idle jobs say nothing of a common cause, however few are running.
constexpr size_t kFewJobs = 3;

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

std::string why_spared(const Job& job, const IdleSpell& spell, const Policy& policy) {
  const Run& run = *job.run;
  const std::tuple<const char*, const NameSet&, std::string> exemptions[] = {
      {"user", policy.users, run.username},
      {"user", policy.users, run.user_id ? std::to_string(*run.user_id) : ""},
      {"account", policy.accounts, run.account},
      {"partition", policy.partitions, run.partition},
      {"QOS", policy.qos, run.qos},
      {"reservation", policy.reservations, run.reservation_name}};
  for (const auto& [what, names, name] : exemptions) {
    if (names.count(name) != 0) return fmt::format("its {} is exempt", what);
  }
  if (run.state != State::kRunning) return "it is suspended";
  if (run.het_job_id != 0) return "it is part of a heterogeneous job";
  if (!run.incomplete.empty() || !run.gpu_alloc) return "it may hold GPUs that are not known";
  if (job.has_sick_card) return "one of its cards is sick or silent; see gpuidx health";
  if (run.end - spell.span.to > kStaleAfter) return "its latest samples are old";
  return "";
}

Decision decide_on(const Job& job, const IdleSpell& spell, const Policy& policy) {
  Decision decision{job.run, Decision::kLeave, spell.span.from, spell.seconds,
                    why_spared(job, spell, policy)};
  if (!decision.why_left.empty()) return decision;
  // A job that has worked since its warning gets a new one.
  if (job.warned < spell.span.from) {
    decision.step = Decision::kWarn;
  } else if (policy.cancel_after && spell.seconds >= *policy.cancel_after &&
             common_spell(job, job.warned).seconds >= *policy.cancel_after - policy.warn_after) {
    decision.step = Decision::kCancel;
  } else {
    decision.why_left = "its owner has been warned";
  }
  return decision;
}

}  // namespace

std::vector<Decision> decide(const std::vector<Job>& jobs, const Policy& policy) {
  std::vector<Decision> decisions;
  size_t measured = 0;
  size_t idle = 0;  // of all users, since a common cause hits them all
  for (const Job& job : jobs) {
    measured += is_observed_now(job.gpus) ? 1 : 0;
    const IdleSpell spell = common_spell(job);
    if (spell.seconds <= 0 || spell.seconds < policy.warn_after) continue;
    ++idle;
    if (!policy.only_user_id || job.run->user_id == policy.only_user_id)
      decisions.push_back(decide_on(job, spell, policy));
  }
  std::stable_sort(decisions.begin(), decisions.end(),
                   [](auto& a, auto& b) { return a.idle_seconds > b.idle_seconds; });
  const bool is_widespread = idle > kFewJobs && idle > policy.most_idle * measured;
  std::map<Decision::Step, size_t> taken;
  for (Decision& decision : decisions) {
    if (decision.step == Decision::kLeave) continue;
    if (is_widespread) {
      decision.why_left = fmt::format(
          "{} of {} jobs look idle, so a file system or the measurement may be at fault", idle,
          measured);
    } else if (++taken[decision.step] > policy.cap) {
      decision.why_left = "the cap for one run is reached";
    }
    if (!decision.why_left.empty()) decision.step = Decision::kLeave;
  }
  return decisions;
}

}  // namespace gpuidx::watchdog
