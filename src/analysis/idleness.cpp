#include "analysis/idleness.h"

#include <cmath>

#include "analysis/health/advice.h"

namespace gpuidx {
namespace {

// A longer time without samples may hide use, so it breaks a spell of idleness. A running job's
// latest usage is younger than this.
constexpr Time kLongestGap = 5 * kMinute;

// An idle spell is worth a name from this part of the run, or this length.
constexpr double kNotablePart = 0.1;
constexpr double kNotableSpell = 15 * kMinute;
constexpr double kFewestSamples = kMinute;

// The slices run away from `edge`, forwards or backwards.
template <typename Iterator>
IdleSpell idle_spell(Iterator slice, Iterator end, Time edge) {
  IdleSpell spell{kNoTime};
  for (; slice != end && slice->is_idle; ++slice) {
    const bool forwards = slice->start >= edge;
    if ((forwards ? slice->start - edge : edge - slice->end) > kLongestGap) break;
    spell.seconds += slice->idle.value_or(0);
    spell.span.widen(slice->start, slice->end);
    edge = forwards ? slice->end : slice->start;
  }
  return spell;
}

void add_part(const Usage& usage, bool is_shared, GpuFigures& figures) {
  if (!usage.gpu_uuid.empty()) figures.uuid = usage.gpu_uuid;
  if (!usage.unmeasured.empty()) figures.unmeasured = usage.unmeasured;
  figures.xids.insert(usage.xids.begin(), usage.xids.end());
  if (is_shared) return;
  figures.util_max = std::max(figures.util_max, usage.util_max);
  figures.mem_max_bytes = std::max(figures.mem_max_bytes, usage.mem_max_bytes);
  figures.mem_total_bytes = std::max(figures.mem_total_bytes, usage.mem_total_bytes);
}

// A card that stops answering or reports a fault of its own leaves a job no choice but to idle.
bool has_failed(const GpuFigures& figures) {
  return std::any_of(figures.xids.begin(), figures.xids.end(), health::is_cards_fault) ||
         (figures.unmeasured == "unreadable" && figures.time.unmeasured >= kFewestSamples);
}

bool may_hide_work(const Usage& usage) {
  return usage.busy_timeline.empty() && usage.idle_seconds < usage.sampled_seconds;
}

}  // namespace

GpuFigures figures_of(const HeldGpu& held) {
  GpuFigures figures;
  figures.time = held.used_time();
  const bool is_shared = held.hold->share.has_value();
  for (const UsagePart& part : held.parts) add_part(*part.usage, is_shared, figures);
  if (figures.unmeasured.empty() && held.run->suspended_seconds > 0)
    figures.unmeasured = "suspended";
  if (held.parts.empty()) figures.unmeasured = "unobserved";
  if (is_shared) figures.unmeasured = "shared";
  const std::vector<UsageSlice> slices = held.slices();
  for (const UsageSlice& slice : slices) figures.has_busy_part |= !slice.is_idle;
  const Effort effort = held.effort({});
  if (const auto mean = effort.util_mean()) figures.util_mean = std::round(100 * *mean) / 100;
  if (effort.metered > 0) figures.energy_joules = std::round(100 * effort.joules) / 100;
  figures.idle_first = idle_spell(slices.begin(), slices.end(), held.span.from).seconds;
  figures.idle_last = idle_spell(slices.rbegin(), slices.rend(), held.span.to).seconds;
  return figures;
}

IdleSpell present_spell(const HeldGpu& held, Time since) {
  since = std::max(since, held.run->suspended_until);
  for (const UsagePart& part : held.parts) {
    if (may_hide_work(*part.usage)) since = std::max(since, part.span.to);
  }
  const std::vector<UsageSlice> slices = held.slices({since, kEndOfTime});
  return idle_spell(slices.rbegin(), slices.rend(), held.span.to);
}

bool is_observed_now(const std::vector<HeldGpu>& gpus) {
  return std::any_of(gpus.begin(), gpus.end(), [](const HeldGpu& held) {
    return !held.slices({held.span.to - kLongestGap, held.span.to}).empty();
  });
}

Timeline timeline_of(const HeldGpu& held, size_t steps) {
  const std::vector<UsageSlice> slices = held.slices();
  Timeline timeline;
  if (slices.empty()) return timeline;
  const auto count = static_cast<Time>(steps);
  timeline.step = (held.span.to - held.span.from + count - 1) / count;
  auto first = slices.begin();
  for (Time from = held.span.from; from < held.span.to; from += timeline.step) {
    const Time to = std::min(from + timeline.step, held.span.to);
    Effort effort;
    bool has_work = false;
    while (first != slices.end() && first->end <= from) ++first;
    for (auto slice = first; slice != slices.end() && slice->start < to; ++slice) {
      const double inside = Window{from, to}.overlap(slice->start, slice->end);
      const double sampled = slice->sampled * inside / (slice->end - slice->start);
      if (slice->util_mean || slice->is_idle)
        effort += {sampled * slice->util_mean.value_or(0), sampled};
      has_work |= !slice->is_idle;
    }
    const bool is_known = 2 * effort.sampled >= static_cast<double>(to - from);
    const auto mean = static_cast<int8_t>(std::lround(effort.util_mean().value_or(0)));
    timeline.util.push_back(is_known ? mean : kNoSample);
    timeline.has_work.push_back(has_work);
  }
  return timeline;
}

size_t Idleness::few_that_worked() const {
  const auto is_light = [&](double util) { return util <= utils[0] / 3; };
  const auto light = std::find_if(utils.begin(), utils.end(), is_light);
  const size_t busy = light - utils.begin();
  // One card that lags, as after its task has died, is no reason to ask for fewer.
  return light != utils.end() && utils[0] >= kHardWorkFrom && 2 * busy <= utils.size() ? busy : 0;
}

Idleness idleness_of(const std::vector<HeldGpu>& gpus) {
  Idleness idleness;
  if (gpus.empty()) return idleness;
  const double elapsed = gpus[0].span.to - gpus[0].span.from;
  const double notable = std::min(kNotablePart * elapsed, kNotableSpell);
  double first = elapsed;
  double last = elapsed;
  double idle_on_used = 0;
  double util_seconds = 0;
  double working_seconds = 0;
  bool is_well_measured = true;
  bool is_long_enough = true;
  for (const HeldGpu& held : gpus) {
    const GpuFigures figures = figures_of(held);
    idleness.time += figures.time;
    const UsedTime& time = figures.time;
    // A running job's latest samples are still on the node.
    const double tolerated = std::max(notable, std::min<double>(kLongestGap, time.measured()));
    const bool is_known =
        figures.is_measured() && time.unmeasured <= tolerated && !has_failed(figures);
    is_well_measured &= is_known;
    is_long_enough &= time.measured() >= kFewestSamples;
    if (figures.is_unused() && is_known) ++idleness.gpus_unused;
    if (!figures.is_measured() || figures.is_unused()) continue;
    ++idleness.gpus_used;
    idle_on_used += figures.time.idle;
    if (figures.util_mean) {
      idleness.utils.push_back(*figures.util_mean);
      util_seconds += *figures.util_mean * time.measured();
      working_seconds += time.used;
    }
    idleness.mem_max_bytes = std::max(idleness.mem_max_bytes, figures.mem_max_bytes);
    idleness.mem_total_bytes = std::max(idleness.mem_total_bytes, figures.mem_total_bytes);
    first = std::min(first, figures.has_busy_part ? figures.idle_first : 0);
    last = std::min(last, figures.has_busy_part ? figures.idle_last : 0);
  }
  std::sort(idleness.utils.rbegin(), idleness.utils.rend());
  idleness.is_conclusive = is_well_measured && is_long_enough;
  if (working_seconds >= kFewestSamples) idleness.working_util = util_seconds / working_seconds;
  std::vector<IdlePattern>& patterns = idleness.patterns;
  if (idleness.working_util.value_or(100) < kLowUseBelow) patterns = {IdlePattern::kLowUse};
  if (idleness.time.idle == 0) return idleness;
  if (idleness.gpus_used == 0) {
    patterns = {is_well_measured ? IdlePattern::kNeverUsed : IdlePattern::kIdleWhereMeasured};
    return idleness;
  }
  idleness.first = first >= notable ? first : 0;
  idleness.last = last >= notable ? last : 0;
  if (idleness.gpus_unused > 0) patterns.push_back(IdlePattern::kSomeGpusUnused);
  if (idleness.first > 0) patterns.push_back(IdlePattern::kIdleAtStart);
  if (idleness.last > 0) patterns.push_back(IdlePattern::kIdleAtEnd);
  const double rest = idle_on_used / idleness.gpus_used - idleness.first - idleness.last;
  if (rest >= kNotablePart * elapsed || patterns.empty())
    patterns.push_back(IdlePattern::kPartlyIdle);
  return idleness;
}

}  // namespace gpuidx
