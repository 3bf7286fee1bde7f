#include "analysis/diagnosis.h"

#include <algorithm>
#include <map>

#include "analysis/health/advice.h"

namespace gpuidx {
namespace {

// Between the clocks of a node and the controller.
constexpr Time kStepStartSlack = 5;
// An allocation that fails leaves a little free.
constexpr double kFullFrom = 0.97;
// Idle for less, a job may be between two parts of its work.
constexpr Time kStalledAfter = 2 * kMinute;

// An Xid that only a usage record has may have come at any time in it. One after which the card
// can go on is put at the start, so that it explains as little as it may.
void add_untimed_xids(const UsagePart& part, std::vector<CardEvent>& events) {
  const Usage& usage = *part.usage;
  for (const uint32_t xid : usage.xids) {
    HealthEvent event{usage.cluster, usage.gpu, usage.gpu_uuid, part.span.from, "xid", xid};
    if (health::meaning_of(event).action >= health::Action::kReset) event.time = part.span.to;
    events.push_back({std::move(event), false});
  }
}

std::vector<CardEvent> events_of(const Run& run, const std::vector<HeldGpu>& gpus,
                                 const std::vector<HealthEvent>& all) {
  std::set<Gpu> held;
  std::vector<CardEvent> untimed;
  for (const HeldGpu& each : gpus) {
    if (each.gpu) held.insert(*each.gpu);
    for (const UsagePart& part : each.parts) add_untimed_xids(part, untimed);
  }
  std::vector<CardEvent> events;
  std::set<std::pair<Gpu, std::optional<uint32_t>>> timed;
  for (const HealthEvent& event : all) {
    if (event.cluster != run.cluster || held.count(event.gpu) == 0 || event.event == "recovered")
      continue;
    // A usage record reaches from the Prolog to the Epilog.
    if (Window{run.start - kMinute, run.end + kHour}.touches(event.time, event.time))
      timed.emplace(event.gpu, event.xid);
    if (event.time >= run.start && event.time <= suspects::noticed_until(event, run.end))
      events.push_back({event});
  }
  for (CardEvent& event : untimed) {
    if (timed.count({event.gpu, event.xid}) == 0) events.push_back(std::move(event));
  }
  std::stable_sort(events.begin(), events.end(), [](const CardEvent& a, const CardEvent& b) {
    return std::tie(a.time, a.gpu) < std::tie(b.time, b.gpu);
  });
  return events;
}

// The driver's word stands until it is taken back, so it may be older than the run.
std::string slowdown_reason(const Run& run, const SlowCard& slow,
                            const std::vector<HealthEvent>& events) {
  std::pair<Time, std::string> said;
  Time taken_back = 0;
  for (const HealthEvent& event : events) {
    if (event.cluster != run.cluster || !(event.gpu == slow.gpu)) continue;
    if (event.event == "slowdown" && event.time <= slow.span.to + kMinute)
      said = std::max(said, {event.time, event.detail.empty() ? "heat or power" : event.detail});
    const bool ends_it =
        event.event == "recovered" && (event.ends.empty() || event.ends == "slowdown");
    if (ends_it && event.time < slow.span.from) taken_back = std::max(taken_back, event.time);
  }
  return said.first > taken_back ? said.second : "";
}

std::optional<Window> stall_of(const Run& run, const std::vector<HeldGpu>& gpus,
                               const std::vector<Hang>& hangs) {
  if (!hangs.empty()) return hangs.back().span;
  if (run.state == State::kCompleted || run.suspended_seconds > 0) return std::nullopt;
  Time worked = 0;
  Time sampled = 0;
  for (const HeldGpu& held : gpus) {
    for (const UsageSlice& slice : held.slices()) {
      sampled = std::max(sampled, slice.end);
      if (!slice.is_idle) worked = std::max(worked, slice.end);
    }
  }
  if (worked == 0 || sampled - worked < kStalledAfter) return std::nullopt;
  return Window{worked, worked + kMinute};
}

using StepParts = std::vector<const Step*>;

int64_t death_time(const Step& step) { return step.has_failed() ? step.failure_time() : INT64_MAX; }

FirstDeath death_in(const StepParts& parts, const Run& run) {
  FirstDeath death{*parts[0]};
  Window starts = kNoTime;
  death.waiting = gpu_nodes(run.holds());
  for (const Step* part : parts) {
    starts.widen(part->start, part->start);
    drop_if(death.waiting, [&](const std::string& node) { return node == part->node; });
    if (part == parts[0] || !part->has_failed()) continue;
    ++death.followers;
    death.last_follower = death_time(*part) / 1000;
  }
  death.is_order_sure = starts.to - starts.from <= suspects::kMostStartSpread;
  return death;
}

std::optional<FirstDeath> first_death_of(const Run& run, const std::vector<Step>& steps) {
  std::map<std::string, StepParts> by_step;
  for (const Step& step : steps) {
    // The script's own end is the run's.
    const bool has_tasks = to_uint32(step.step_id) || !step.worker_exit_code.empty();
    if (has_tasks && step.start >= run.start - kStepStartSlack && step.start <= run.end)
      by_step[step.step_id].push_back(&step);
  }
  // What the kernel kills for want of memory is what ends such a run.
  const Time until =
      run.state == State::kOutOfMemory ? run.end + kMinute : suspects::own_failures_until(run);
  const StepParts* last = nullptr;
  size_t count = 0;
  for (auto& [id, parts] : by_step) {
    std::sort(parts.begin(), parts.end(), [](const Step* a, const Step* b) {
      return std::pair(death_time(*a), a->node) < std::pair(death_time(*b), b->node);
    });
    if (death_time(*parts[0]) / 1000 > until) continue;
    count += parts[0]->count;
    if (last == nullptr || death_time(*parts[0]) > death_time(*last->front())) last = &parts;
  }
  if (last == nullptr) return std::nullopt;
  FirstDeath death = death_in(*last, run);
  death.failed_steps = count;
  return death;
}

bool is_watched_to_the_end(const HeldGpu& held) {
  if (held.parts.empty()) return false;
  const UsagePart& last = held.parts.back();
  const Usage& usage = *last.usage;
  if (usage.unmeasured == "unmapped") return false;
  const Time sampled = usage.step_span(usage.util_timeline.size()).from;
  const Time watched =
      usage.unmeasured == "unreadable" ? std::min(sampled, last.span.to) : last.span.to;
  // A running job's latest samples are still on the node.
  const Time slack = held.run->is_live()
                         ? 5 * kMinute
                         : std::clamp<Time>(held.run->elapsed() / 10, 10, 2 * kMinute);
  return watched >= held.span.to - slack;
}

// In the record of the time when it failed.
bool was_full(const HeldGpu& held, Time failed) {
  return !held.hold->share &&
         std::any_of(held.parts.begin(), held.parts.end(), [&](const UsagePart& part) {
           const Usage& usage = *part.usage;
           return part.span.touches(failed - kMinute, failed) && usage.mem_total_bytes > 0 &&
                  usage.mem_max_bytes.value_or(0) >= kFullFrom * usage.mem_total_bytes.value_or(0);
         });
}

}  // namespace

std::string_view hardware_name(Hardware verdict) {
  constexpr std::string_view kNames[] = {"yes", "likely", "no_sign", "unknown"};
  return kNames[static_cast<size_t>(verdict)];
}

Hardware Diagnosis::hardware(const Run& run) const {
  if (!outcome.alarms.empty()) return Hardware::kYes;
  if (run.state == State::kNodeFail || run.state == State::kBootFail || !suspects.empty())
    return Hardware::kLikely;
  return unwatched == 0 && !run.holds().empty() ? Hardware::kNoSign : Hardware::kUnknown;
}

Diagnosis diagnose(const Run& run, const std::vector<HeldGpu>& gpus, const std::vector<Step>& steps,
                   const std::vector<HealthEvent>& events, Time hung_after) {
  Diagnosis diagnosis;
  diagnosis.events = events_of(run, gpus, events);
  diagnosis.hangs = hangs_of(gpus, hung_after);
  diagnosis.slow = slow_cards_of(gpus);
  for (const SlowCard& slow : diagnosis.slow)
    diagnosis.slow_reasons[slow.gpu] = slowdown_reason(run, slow, events);
  diagnosis.death = first_death_of(run, steps);

  // Where the run has no indices, its usage records may.
  Run placed = run;
  std::set<Gpu> known;
  for (const HeldGpu& held : gpus) {
    if (held.gpu) known.insert(*held.gpu);
    if (!is_watched_to_the_end(held)) diagnosis.unwatched += held.count();
  }
  if (!run.has_indices() && !known.empty()) placed.gpu_alloc = holds_of(known);
  suspects::NodeReports reports;
  for (const Step& step : steps) reports.add(step);
  for (const CardEvent& event : diagnosis.events) reports.add(event);
  diagnosis.outcome = reports.outcome_of(placed, suspects::kDefaultFailureStates,
                                         stall_of(run, gpus, diagnosis.hangs));

  if (!diagnosis.has_failed() || run.state == State::kNodeFail || !diagnosis.outcome.alarms.empty())
    return diagnosis;
  for (const HeldGpu& held : gpus) {
    if (held.gpu && was_full(held, diagnosis.death ? diagnosis.death->time() : run.end))
      diagnosis.full.push_back(*held.gpu);
  }
  return diagnosis;
}

}  // namespace gpuidx
