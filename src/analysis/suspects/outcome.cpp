#include "analysis/suspects/outcome.h"

#include <algorithm>
#include <tuple>

#include "analysis/health/advice.h"

namespace gpuidx::suspects {
namespace {

constexpr int64_t kMillisecondsInASecond = 1000;
constexpr Time kClockSlack = kMinute;  // between a node and the controller
// The other tasks may wait ten minutes for one that hangs.
constexpr Time kAlarmBefore = 15 * kMinute;
constexpr Time kRoundSlack = 5;
// A card that just stops answering is called lost after half a minute.
constexpr Time kLostSlack = 35;
// A preempted job may get a grace time, and the peers of a task that is killed wait for it.
constexpr Time kSlowEnding = 15 * kMinute;
constexpr uint32_t kScriptStep = UINT32_MAX;

// By SIGHUP, SIGINT, SIGKILL, SIGUSR1, SIGUSR2 or SIGTERM, or for want of memory. No card does
// that.
bool was_stopped(const std::string& exit_code) {
  constexpr std::string_view kCodes[] = {"0:1", "0:2", "0:9", "0:10", "0:12", "0:15", "0:125"};
  return contains(kCodes, exit_code);
}

// The same, or as a shell reports it.
bool tells_of_a_stop(const std::string& exit_code) {
  constexpr std::string_view kCodes[] = {"129:0", "130:0", "137:0", "143:0"};
  return was_stopped(exit_code) || contains(kCodes, exit_code);
}

bool is_excused(const std::vector<const Step*>& step) { return !failed_by_itself(*step[0]); }

bool disables_its_card(const HealthEvent& event) {
  return health::meaning_of(event).action >= health::Action::kReset;
}

// By the run's state alone, which says nothing of the cards of one that was cancelled or preempted.
Result result_of(const Run& run, const States& failure_states) {
  if (failure_states.count(run.state) != 0) return Result::kFailed;
  return run.state == State::kCompleted || run.state == State::kTimeout ? Result::kPassed
                                                                        : Result::kIgnored;
}

// For a run that ended as a failure, with nothing to show that a card or a task began it.
void discount_a_stop(const Run& run, bool had_workers_stopped, Outcome& outcome) {
  if (run.state != State::kFailed) return;
  const bool is_like_a_session = tells_of_a_stop(run.exit_code);
  outcome.was_killed = is_like_a_session && !run.batch.has_value();
  if (had_workers_stopped || (is_like_a_session && run.batch == false))
    outcome.result = Result::kIgnored;
}

Hint hint_of(const std::vector<const Step*>& step, const Run& run) {
  const auto [earliest, latest] = std::minmax_element(
      step.begin(), step.end(), [](const Step* a, const Step* b) { return a->start < b->start; });
  const Time spread = (*latest)->start - (*earliest)->start;
  const GpuHold& leading = run.holds().front();
  Hint hint;
  for (const Step* part : step) {
    if (!failed_by_itself(*part)) continue;
    const int64_t lag = part->failed_at - step[0]->failed_at;
    if (spread <= kMostStartSpread && lag > (spread + 1) * kMillisecondsInASecond) break;
    const bool is_bound = !part->failed_gpus.empty();
    const Indices& gpus = part->failure_gpus();
    for (const uint32_t index : gpus) hint.gpus.push_back({part->node, index});
    const bool has_first_gpu = part->node == leading.node && !leading.indices.empty() &&
                               contains(gpus, leading.indices[0]);
    // A step of one task, on a card of its own, always fails on rank 0. A worker's is not known.
    const bool knows_rank =
        part->failed_task && (part->worker_exit_code.empty() || part->failed_task != 0U);
    hint.is_rank_zero |=
        knows_rank ? part->failed_task == 0U && (is_bound || has_first_gpu) : has_first_gpu;
  }
  return hint;
}

}  // namespace

bool Outcome::is_alarmed(const Gpu& gpu) const {
  return std::any_of(alarms.begin(), alarms.end(), [&](auto& alarm) { return alarm.gpu == gpu; });
}

bool Outcome::may_lie_with(const Run& run, const Gpu& gpu) const {
  if (result != Result::kFailed) return false;
  if (!alarms.empty()) return is_alarmed(gpu);
  if (run.state == State::kNodeFail && !run.failed_node.empty()) return run.failed_node == gpu.node;
  const auto points_here = [&](const Hint& hint) { return contains(hint.gpus, gpu); };
  return hints.empty() || std::any_of(hints.begin(), hints.end(), points_here);
}

bool failed_by_itself(const Step& step) {
  return step.has_failed() && !was_stopped(step.exit_code) &&
         !tells_of_a_stop(step.worker_exit_code);
}

Time own_failures_until(const Run& run) {
  switch (run.state) {
    case State::kTimeout:
    case State::kDeadline:
    case State::kCancelled:
      return run.end - kClockSlack;
    case State::kPreempted:
    case State::kOutOfMemory:
      return run.end - kSlowEnding;
    case State::kRequeued:
    case State::kResizing:
      // A script asks for that right after a failure, and what Slurm then kills dies later.
      return run.end + (run.failed_step_code.empty() ? 0 : kRoundSlack);
    default:
      return run.end + kClockSlack;
  }
}

Time noticed_until(const HealthEvent& event, Time end) {
  return end + (event.event == "lost" ? kLostSlack : kRoundSlack);
}

void NodeReports::add(const Step& step) {
  // The batch script and the interactive shell end as their job does, but may have had workers.
  const std::optional<uint32_t> number = to_uint32(step.step_id);
  if (!step.has_failed() || was_stopped(step.exit_code) ||
      (!number && step.worker_exit_code.empty()))
    return;
  // An entry without steps says that derived_ec is that of a step without GPUs.
  auto& steps = steps_[step.jobid];
  if (step.gpus.empty()) return;
  Step& kept = steps[number.value_or(kScriptStep)].emplace_back(step);
  kept.failed_at = step.failure_time();
}

void NodeReports::add(const HealthEvent& event) {
  if (health::meaning_of(event).fault >= health::Fault::kFirmware)
    alarms_[event.gpu].emplace(event.time, event);
}

// Each has its earliest part first.
std::vector<NodeReports::Parts> NodeReports::failed_steps_of(const Run& run) const {
  const auto job = steps_.find(run.jobid);
  if (job == steps_.end()) return {};
  // A requeued job has other runs, which may lie closer than clocks can differ.
  const bool has_others = run.restart_cnt > 0U || run.state == State::kRequeued;
  const Time slack = has_others ? kRoundSlack : kClockSlack;
  const Window starts = {run.start - slack, run.end + slack};
  const Time until = own_failures_until(run);
  std::vector<Parts> steps;
  for (const auto& step : job->second) {
    Parts parts;
    for (const Step& part : step.second) {
      if (starts.touches(part.start, part.start) &&
          part.failed_at / kMillisecondsInASecond <= until)
        parts.push_back(&part);
    }
    std::sort(parts.begin(), parts.end(), [](const Step* a, const Step* b) {
      return std::tie(a->failed_at, a->node) < std::tie(b->failed_at, b->node);
    });
    if (!parts.empty()) steps.push_back(std::move(parts));
    if (steps.size() == kMostSteps) break;
  }
  return steps;
}

// Slurm keeps derived_ec over a requeue, so it says nothing against a later run that completed.
bool NodeReports::has_bad_code(const Run& run) const {
  const bool may_be_its_own = run.state == State::kRequeued ||
                              (run.state == State::kCompleted && run.restart_cnt.value_or(0) == 0);
  return may_be_its_own && !run.failed_step_code.empty() && !was_stopped(run.failed_step_code) &&
         steps_.count(run.jobid) == 0;
}

std::vector<HealthEvent> NodeReports::alarms_within(const Run& run,
                                                    const std::vector<Window>& deaths) const {
  if (alarms_.empty() || deaths.empty()) return {};
  std::vector<HealthEvent> found;
  for (const Gpu& gpu : distinct_gpus(run.holds())) {
    const auto own = alarms_.find(gpu);
    if (own == alarms_.end()) continue;
    for (auto next = own->second.lower_bound(run.start);
         next != own->second.end() && next->first <= run.end + kLostSlack; ++next) {
      const HealthEvent& event = next->second;
      const auto explains = [&](const Window& death) {
        return event.time >= death.from - kAlarmBefore &&
               event.time <= noticed_until(event, std::min(death.to, run.end));
      };
      if (std::any_of(deaths.begin(), deaths.end(), explains)) found.push_back(event);
    }
  }
  std::stable_sort(found.begin(), found.end(), [](auto& a, auto& b) { return a.time < b.time; });
  return found;
}

Outcome NodeReports::outcome_of(const Run& run, const States& failure_states,
                                const std::optional<Window>& stalled) const {
  Outcome outcome;
  outcome.end = std::max(run.start, run.end);
  if (run.is_drain()) return outcome;
  outcome.result = result_of(run, failure_states);
  const bool is_failure = outcome.result == Result::kFailed;
  if (run.holds().empty() || (!is_failure && failure_states.count(State::kFailed) == 0))
    return outcome;

  std::vector<Parts> steps = failed_steps_of(run);
  const bool was_excused = !steps.empty() && std::all_of(steps.begin(), steps.end(), is_excused);
  drop_if(steps, is_excused);
  std::vector<Window> deaths;
  for (const Parts& step : steps) {
    const Time time = step[0]->failed_at / kMillisecondsInASecond;
    deaths.push_back({time, time});
    outcome.hints.push_back(hint_of(step, run));
  }
  const bool lacks_its_step = !is_failure && has_bad_code(run);
  if (lacks_its_step) deaths.push_back({run.start, run.end});
  if (is_failure) {
    outcome.ending = trim(run.state.name() + ' ' + run.exit_code);
    deaths.push_back({run.end, run.end});
  } else if (!deaths.empty()) {
    outcome.result = Result::kFailed;
    outcome.in_step = run.state != State::kRequeued;
    outcome.ending =
        "a step with " + (lacks_its_step ? run.failed_step_code : steps[0][0]->exit_code);
    outcome.end = std::clamp(deaths[0].to, run.start, outcome.end);
  }
  if (stalled) deaths.push_back(*stalled);
  outcome.alarms = alarms_within(run, deaths);
  if (is_failure && steps.empty() && outcome.alarms.empty())
    discount_a_stop(run, was_excused, outcome);
  if (outcome.result != Result::kFailed) note_a_lost_card(run, outcome);
  return outcome;
}

// Nobody gives up a run within minutes of losing a card for any other reason.
void NodeReports::note_a_lost_card(const Run& run, Outcome& outcome) const {
  if (run.state != State::kCancelled && run.state != State::kRequeued) return;
  if (outcome.alarms.empty()) {
    outcome.alarms = alarms_within(run, {{run.end, run.end}});
    drop_if(outcome.alarms, [](const HealthEvent& event) { return !disables_its_card(event); });
  }
  if (outcome.alarms.empty()) return;
  outcome.result = Result::kFailed;
  outcome.ending = run.state.name();
}

}  // namespace gpuidx::suspects
