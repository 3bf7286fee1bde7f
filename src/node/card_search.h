#pragma once

#include <string>

#include "base/utc.h"
#include "node/device.h"

namespace gpuidx::node {

// Finds the cards, also those whose driver comes up after us, as it can at boot.
class CardSearch {
 public:
  explicit CardSearch(std::string sysfs) : sysfs_(std::move(sysfs)) {}

  // Those not found before. It looks ever more seldom, down to once a minute.
  Devices find_new(Time time);

  // These are as of the last look.
  bool awaits_driver() const { return awaits_nvidia_ || awaits_amd_; }
  std::string absences() const { return join(absences_, "; "); }
  const Strings& partitions() const { return partitions_; }

 private:
  std::string sysfs_;
  Time looked_at_ = 0;
  Time pause_ = 0;
  bool awaits_nvidia_ = true;
  bool awaits_amd_ = true;
  Strings amd_cards_;
  Strings partitions_;
  Strings absences_;
};

}  // namespace gpuidx::node
