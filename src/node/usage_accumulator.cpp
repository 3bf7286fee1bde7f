#include "node/tracker.h"

#include <cmath>

namespace gpuidx::node {
namespace {

// Sixty steps keep a record under 1 KB.
constexpr Time kTimelineSteps = 60;
constexpr size_t kMaxDistinctXids = 32;

struct SampleSum {
  double seconds = 0;
  double idle = 0;
  double util = 0;
  int8_t peak = 0;
};

SampleSum sum_samples(const std::vector<int8_t>& seconds, size_t from, size_t to) {
  SampleSum sum;
  for (size_t i = from; i < std::min(to, seconds.size()); ++i) {
    if (seconds[i] == kNoSample) continue;
    sum.seconds += 1;
    sum.idle += seconds[i] < kIdleBelow ? 1 : 0;
    sum.util += seconds[i];
    sum.peak = std::max(sum.peak, seconds[i]);
  }
  return sum;
}

}  // namespace

UsageAccumulator::UsageAccumulator(const Usage& heading) : heading_(heading), usage_(heading) {
  usage_.end = usage_.start;
}

void UsageAccumulator::add(Time from, Time to, const Reading& reading) {
  from = std::max(from, usage_.end);
  if (to < from) return;
  add_energy(from, to, reading);
  usage_.end = to;
  if (to == from) return;
  usage_.mem_max_bytes = std::max(usage_.mem_max_bytes, reading.memory_used);
  if (reading.memory_total) usage_.mem_total_bytes = reading.memory_total;
  if (!reading.util || *reading.util > 100) return extend(to, "unreadable");
  seconds_.resize(from - usage_.start, kNoSample);
  seconds_.resize(to - usage_.start, static_cast<int8_t>(*reading.util));
}

void UsageAccumulator::add_energy(Time from, Time to, const Reading& reading) {
  std::optional<double> joules;
  if (reading.watts) joules = *reading.watts * static_cast<double>(to - from);
  // A counter that falls was reset.
  if (energy_counter_ && reading.energy_counter && *reading.energy_counter >= *energy_counter_) {
    joules = *reading.energy_counter - *energy_counter_;
  }
  energy_counter_ = reading.energy_counter;
  if (joules && *joules >= 0 && to > from) {
    usage_.energy_joules = usage_.energy_joules.value_or(0) + *joules;
  }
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
  if (all.seconds == 0) return usage;
  usage.sampled_seconds = all.seconds;
  usage.idle_seconds = all.idle;
  usage.util_mean = std::round(all.util / all.seconds * 10) / 10;
  usage.util_max = all.peak;
  const size_t step = (seconds_.size() + kTimelineSteps - 1) / kTimelineSteps;
  usage.timeline_step = static_cast<Time>(step);
  const bool is_mixed = all.idle > 0 && all.idle < all.seconds;
  for (size_t from = 0; from < seconds_.size(); from += step) {
    const SampleSum sum = sum_samples(seconds_, from, from + step);
    usage.util_timeline.push_back(
        sum.seconds == 0 ? kNoSample : static_cast<int8_t>(std::lround(sum.util / sum.seconds)));
    if (is_mixed) usage.busy_timeline.push_back(static_cast<uint32_t>(sum.seconds - sum.idle));
  }
  return usage;
}

}  // namespace gpuidx::node
