#pragma once

#include <vector>

#include "node/device.h"
#include "record/usage.h"

namespace gpuidx::node {

constexpr Time kMaxStretch = kHour;

// Sums the samples of one stretch of observation into a usage record.
class UsageAccumulator {
 public:
  // `heading` says whose it is, and when it starts.
  explicit UsageAccumulator(const Usage& heading);

  Time start() const { return usage_.start; }
  bool is_empty() const { return usage_.end == usage_.start && usage_.xids.empty(); }

  // The reading stands for the time from `from`, or from the stretch's end if that is later.
  void add(Time from, Time to, const Reading& reading);
  void add_xids(const std::vector<uint32_t>& xids);
  // Time without a reading.
  void extend(Time to, const std::string& reason = "");

  // For the stretch that goes on where this one ends.
  UsageAccumulator successor() const;

  Usage usage() const;

 private:
  void add_energy(Time from, Time to, const Reading& reading);

  Usage heading_;
  Usage usage_;
  std::vector<int8_t> seconds_;           // the utilisation in each
  std::optional<double> energy_counter_;  // at usage_.end
};

}  // namespace gpuidx::node
