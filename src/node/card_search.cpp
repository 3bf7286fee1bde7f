#include "node/device.h"

#include <cstdlib>

namespace gpuidx::node {

Devices CardSearch::find_new(Time time) {
  Devices cards;
  if (std::abs(time - looked_at_) < pause_) return cards;
  looked_at_ = time;
  pause_ = std::clamp<Time>(2 * pause_, 1, kMinute);
  absences_.clear();
  const auto must_wait = [&](const char* maker, const auto& find) {
    try {
      for (auto& card : find()) cards.push_back(std::move(card));
      return false;
    } catch (const Error& error) {
      absences_.push_back(fmt::format("{}: {}", maker, error.what()));
      return dynamic_cast<const DriverNotReady*>(&error) != nullptr;
    }
  };
  if (awaits_nvidia_)
    awaits_nvidia_ = must_wait("NVIDIA", [&] { return find_nvidia_cards(sysfs_); });
  // AMD's driver brings its cards up one by one.
  awaits_amd_ = must_wait("AMD", [&] {
    partitions_ = find_amd_partitions(sysfs_);
    return find_amd_cards(sysfs_, amd_cards_);
  });
  return cards;
}

}  // namespace gpuidx::node
