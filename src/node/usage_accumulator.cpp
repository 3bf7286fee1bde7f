#include "node/tracker.h"

#include <cmath>

namespace gpuidx::node {
namespace {

// So many steps keep a record under 1,600 bytes.
constexpr Time kTimelineSteps = 48;
constexpr size_t kMaxDistinctXids = 32;

struct MeanOfSamples {
  double sum = 0;
  int count = 0;

  void add(int value) {
    if (value == kNoSample) return;
    sum += value;
    ++count;
  }
  int rounded() const {
    return count == 0 ? kNoSample : static_cast<int>(std::lround(sum / count));
  }
};

struct SampleSum {
  MeanOfSamples util, watts, megahertz;
  int idle = 0;
  int8_t peak = 0;
  int8_t memory_peak = kNoSample;
};

SampleSum sum_samples(const std::vector<Second>& seconds, size_t from, size_t to) {
  SampleSum sum;
  for (size_t i = from; i < std::min(to, seconds.size()); ++i) {
    const Second& second = seconds[i];
    if (second.util == kNoSample) continue;
    sum.util.add(second.util);
    sum.watts.add(second.watts);
    if (second.util >= kIdleBelow) sum.megahertz.add(second.megahertz);
    sum.idle += second.util < kIdleBelow ? 1 : 0;
    sum.peak = std::max(sum.peak, second.util);
    sum.memory_peak = std::max(sum.memory_peak, second.memory_util);
  }
  return sum;
}

template <typename Small, typename Value>
Small sample_of(const std::optional<Value>& value, double most) {
  return value && *value <= most ? static_cast<Small>(std::lround(*value)) : Small{kNoSample};
}

}  // namespace

UsageAccumulator::UsageAccumulator(const Usage& heading) : heading_(heading), usage_(heading) {
  usage_.end = usage_.start;
}

void UsageAccumulator::add(Time from, Time to, const Reading& reading) {
  from = std::max(from, usage_.end);
  if (to < from) return;
  std::optional<double> watts = add_energy(from, to, reading);
  usage_.end = to;
  if (to == from) return;
  usage_.mem_max_bytes = std::max(usage_.mem_max_bytes, reading.memory_used);
  if (reading.memory_total) usage_.mem_total_bytes = reading.memory_total;
  if (!reading.util || *reading.util > 100) return extend(to, "unreadable");
  if (watts) *watts /= static_cast<double>(to - from);
  seconds_.resize(from - usage_.start);
  seconds_.resize(
      to - usage_.start,
      {static_cast<int8_t>(*reading.util), sample_of<int8_t>(reading.memory_util, 100),
       sample_of<int16_t>(watts, INT16_MAX), sample_of<int16_t>(reading.megahertz, INT16_MAX)});
}

std::optional<double> UsageAccumulator::add_energy(Time from, Time to, const Reading& reading) {
  std::optional<double> joules;
  if (reading.watts) joules = *reading.watts * static_cast<double>(to - from);
  // A counter that falls was reset.
  if (energy_counter_ && reading.energy_counter && *reading.energy_counter >= *energy_counter_) {
    joules = *reading.energy_counter - *energy_counter_;
  }
  energy_counter_ = reading.energy_counter;
  if (!joules || *joules < 0 || to == from) return std::nullopt;
  usage_.energy_joules = usage_.energy_joules.value_or(0) + *joules;
  return joules;
}

void UsageAccumulator::add_xids(const std::vector<uint32_t>& xids) {
  for (const uint32_t xid : xids) {
    if (usage_.xids.size() < kMaxDistinctXids && !contains(usage_.xids, xid)) {
      usage_.xids.push_back(xid);
    }
  }
}

void UsageAccumulator::extend(Time to, const std::string& reason) {
  usage_.end = std::max(usage_.end, to);
  if (usage_.unmeasured.empty()) usage_.unmeasured = reason;
}

UsageAccumulator UsageAccumulator::successor() const {
  Usage heading = heading_;
  heading.start = usage_.end;
  UsageAccumulator next(heading);
  next.energy_counter_ = energy_counter_;
  return next;
}

Usage UsageAccumulator::usage() const {
  Usage usage = usage_;
  if (usage.energy_joules) usage.energy_joules = std::round(*usage.energy_joules);
  const SampleSum all = sum_samples(seconds_, 0, seconds_.size());
  if (all.util.count == 0) return usage;
  usage.sampled_seconds = all.util.count;
  usage.idle_seconds = all.idle;
  usage.util_mean = std::round(all.util.sum / all.util.count * 10) / 10;
  usage.util_max = all.peak;
  const size_t step = (seconds_.size() + kTimelineSteps - 1) / kTimelineSteps;
  usage.timeline_step = static_cast<Time>(step);
  const bool is_mixed = all.idle > 0 && all.idle < all.util.count;
  for (size_t from = 0; from < seconds_.size(); from += step) {
    const SampleSum sum = sum_samples(seconds_, from, from + step);
    usage.util_timeline.push_back(static_cast<int8_t>(sum.util.rounded()));
    if (is_mixed) usage.busy_timeline.push_back(sum.util.count - sum.idle);
    usage.vitals_timeline.push_back(
        {sum.memory_peak, sum.watts.rounded(), sum.megahertz.rounded()});
  }
  return usage;
}

}  // namespace gpuidx::node
