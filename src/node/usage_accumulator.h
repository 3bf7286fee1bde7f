#pragma once

#include <vector>

#include "node/device.h"
#include "record/usage.h"

namespace gpuidx::node {

constexpr Time kMaxStretch = kHour;

// Sums samples into one usage record.
class UsageAccumulator {
 public:
  // `heading` says whose it is, and when it starts.
  explicit UsageAccumulator(Usage heading);

  const Usage& heading() const { return usage_; }

  // The reading stands for the time from `from`, or from the stretch's end if that is later.
  void add(Time from, Time to, const Reading& reading);
  void add_xids(const std::vector<uint32_t>& xids);
  // Time without a reading.
  void extend(Time to, const std::string& reason = "");

  // The stretch that goes on where this one ends.
  UsageAccumulator successor() const;

  Usage usage() const;

 private:
  void add_energy(Time from, Time to, const Reading& reading);

  Usage usage_;
  std::vector<int8_t> seconds_;           // the utilisation in each
  std::optional<double> energy_counter_;  // at usage_.end
};

}  // namespace gpuidx::node
