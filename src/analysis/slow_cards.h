#pragma once

#include <vector>

#include "analysis/used_time.h"

// doc/internals/hangs.md has the rule and its sources.
namespace gpuidx {

constexpr Time kSlowAfter = 5 * kMinute;

// A busy card whose clock was far under that of the run's other busy cards of its model.
struct SlowCard {
  Gpu gpu;
  std::string uuid = {};
  Window span = kNoTime;  // from its first slow time to its last
  Time seconds = 0;
  double megahertz = 0;  // means over that time
  double others_megahertz = 0;
};

// `gpus` are all that the run held.
std::vector<SlowCard> slow_cards_of(const std::vector<HeldGpu>& gpus);

}  // namespace gpuidx
