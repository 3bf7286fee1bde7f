#include "analysis/suspects/outcome.h"

#include <algorithm>
#include <tuple>

#include "analysis/health/advice.h"

namespace gpuidx::suspects {
namespace {

constexpr int64_t kMillisecondsInASecond = 1000;
constexpr Time kClockSlack = kMinute;  // between a node and the controller
// A step starts on all its nodes at once. If they say otherwise, their clocks cannot be compared.
constexpr Time kMostStartSpread = 2;
// The other tasks may wait ten minutes for one that hangs, and the collector may notice late.
constexpr Time kAlarmBefore = 15 * kMinute;
constexpr Time kAlarmAfter = 30;

// By SIGHUP, SIGINT, SIGKILL or SIGTERM, or for want of memory. No card does that.
bool was_stopped(const std::string& exit_code) {
  constexpr std::string_view kCodes[] = {"0:1", "0:2", "0:9", "0:15", "0:125"};
  return contains(kCodes, exit_code);
}

// The same, or as a shell reports it.
bool ends_like_a_session(const Run& run) {
  constexpr std::string_view kCodes[] = {"129:0", "130:0", "137:0", "143:0"};
  return run.state == State::kFailed &&
         (was_stopped(run.exit_code) || contains(kCodes, run.exit_code));
}

// By the run's state alone. One that was cancelled or preempted says nothing about its cards.
Result result_of(const Run& run, const States& failure_states) {
  if (failure_states.count(run.state) != 0) return Result::kFailed;
  return run.state == State::kCompleted || run.state == State::kTimeout ? Result::kPassed
                                                                        : Result::kIgnored;
}

Hint hint_of(const std::vector<const Step*>& step, const Run& run) {
  const auto [earliest, latest] = std::minmax_element(
      step.begin(), step.end(), [](const Step* a, const Step* b) { return a->start < b->start; });
  const Time spread = (*latest)->start - (*earliest)->start;
  const GpuHold& leading = run.holds().front();
  Hint hint;
  for (const Step* part : step) {
    const int64_t lag = part->failed_at - step[0]->failed_at;
    if (spread <= kMostStartSpread && lag > (spread + 1) * kMillisecondsInASecond) break;
    const bool is_bound = !part->failed_gpus.empty();
    const Indices& gpus = is_bound ? part->failed_gpus : part->gpus;
    for (const uint32_t index : gpus) hint.gpus.push_back({part->node, index});
    const bool has_first_gpu = part->node == leading.node && !leading.indices.empty() &&
                               contains(gpus, leading.indices[0]);
    // A step of one task, on a card of its own, always fails on rank 0.
    hint.is_rank_zero |=
        part->failed_task ? part->failed_task == 0U && (is_bound || has_first_gpu) : has_first_gpu;
  }
  return hint;
}

}  // namespace

void NodeReports::add(const Step& step) {
  // The batch script and the interactive shell end as their job does.
  const std::optional<uint32_t> number = to_uint32(step.step_id);
  if (!number || !step.has_failed() || was_stopped(step.exit_code)) return;
  // An entry without steps says that derived_ec is that of a step without GPUs.
  auto& steps = steps_[step.jobid];
  if (step.gpus.empty()) return;
  steps[*number].push_back(step);
  if (steps.size() > kMostSteps) steps.erase(std::prev(steps.end()));
}

void NodeReports::add(const HealthEvent& event) {
  if (health::meaning_of(event).fault >= health::Fault::kFirmware)
    alarms_[event.gpu].insert(event.time);
}

// Each has its earliest part first.
std::vector<NodeReports::Parts> NodeReports::failed_steps_of(const Run& run) const {
  const auto job = steps_.find(run.jobid);
  if (job == steps_.end()) return {};
  // The time limit makes steps fail in many ways, and a requeued job has other runs.
  const Window window = {run.start - kClockSlack,
                         run.end + (run.state == State::kTimeout ? -kClockSlack : kClockSlack)};
  std::vector<Parts> steps;
  for (const auto& step : job->second) {
    Parts parts;
    for (const Step& part : step.second) {
      if (part.start >= window.from && part.failed_at / kMillisecondsInASecond <= window.to) {
        parts.push_back(&part);
      }
    }
    std::sort(parts.begin(), parts.end(), [](const Step* a, const Step* b) {
      return std::tie(a->failed_at, a->node) < std::tie(b->failed_at, b->node);
    });
    if (!parts.empty()) steps.push_back(std::move(parts));
  }
  return steps;
}

std::vector<Gpu> NodeReports::alarmed_within(const Run& run,
                                             const std::vector<Window>& windows) const {
  if (alarms_.empty()) return {};
  std::vector<Gpu> alarmed;
  for (const Gpu& gpu : distinct_gpus(run.holds())) {
    const auto times = alarms_.find(gpu);
    const auto has_one = [&](const Window& window) {
      const auto next = times->second.lower_bound(std::max(run.start, window.from - kAlarmBefore));
      return next != times->second.end() && *next <= window.to + kAlarmAfter;
    };
    if (times != alarms_.end() && std::any_of(windows.begin(), windows.end(), has_one)) {
      alarmed.push_back(gpu);
    }
  }
  return alarmed;
}

Outcome NodeReports::outcome_of(const Run& run, const States& failure_states) const {
  Outcome outcome;
  outcome.result = result_of(run, failure_states);
  outcome.end = std::max(run.start, run.end);
  if (outcome.result == Result::kIgnored || run.holds().empty()) return outcome;
  const std::vector<Parts> steps = failed_steps_of(run);
  std::vector<Window> deaths;
  for (const Parts& step : steps) {
    const Time time = step[0]->failed_at / kMillisecondsInASecond;
    deaths.push_back({time, time});
  }
  if (outcome.result == Result::kFailed) {
    outcome.ending =
        run.exit_code.empty() ? run.state.name() : run.state.name() + ' ' + run.exit_code;
    deaths.push_back({run.end, run.end});
  } else {
    const bool has_bad_code = run.state == State::kCompleted && !run.failed_step_code.empty() &&
                              !was_stopped(run.failed_step_code) && steps_.count(run.jobid) == 0;
    if (failure_states.count(State::kFailed) == 0 || (steps.empty() && !has_bad_code))
      return outcome;
    outcome.result = Result::kFailed;
    outcome.in_step = true;
    outcome.ending =
        "a step with " + (has_bad_code ? run.failed_step_code : steps[0][0]->exit_code);
    if (has_bad_code) deaths.push_back({run.start, run.end});
    outcome.end = std::clamp(deaths[0].to, run.start, outcome.end);
  }
  for (const Parts& step : steps) outcome.hints.push_back(hint_of(step, run));
  outcome.alarmed = alarmed_within(run, deaths);
  if (ends_like_a_session(run) && steps.empty() && outcome.alarmed.empty()) {
    outcome.was_killed = !run.batch.has_value();
    if (run.batch == false) outcome.result = Result::kIgnored;
  }
  return outcome;
}

}  // namespace gpuidx::suspects
