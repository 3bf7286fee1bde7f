#pragma once

#include <optional>
#include <set>
#include <vector>

#include "analysis/used_time.h"

// doc/internals/hangs.md has the rule and its sources.
namespace gpuidx {

constexpr Time kHungAfter = 10 * kMinute;

// A time in which a run that had worked moved no data on any GPU, while some spun at low power.
struct Hang {
  Window span;            // from when the first GPU began to spin until the last one stopped
  bool is_final = false;  // no work came after it
  bool lasts = false;     // up to the run's end, which for a live run is now
  std::set<Gpu> spinning = {};
  double watts = 0;  // of each of those
  double watts_at_work = 0;
  std::vector<Gpu> odd = {};  // the few that differ from the rest
  bool odd_ones_spin = false;

  Time length() const { return span.to - span.from; }
  bool has_spinning(const HeldGpu& held) const {
    return held.gpu && spinning.count(*held.gpu) != 0;
  }
};

// In order of time. `gpus` are all that the run held. A run that went on, or ended well, may have
// been writing a checkpoint, and has hung only if that took three times as long as `after`.
std::vector<Hang> hangs_of(const std::vector<HeldGpu>& gpus, Time after = kHungAfter);

// The one that lasts.
inline std::optional<Hang> present_hang(const std::vector<Hang>& hangs) {
  return !hangs.empty() && hangs.back().lasts ? std::optional(hangs.back()) : std::nullopt;
}

// For how long this GPU spun in them. One that rested meanwhile was idle instead.
double hung_seconds(const HeldGpu& held, const std::vector<Hang>& hangs, const Window& window = {});

}  // namespace gpuidx
