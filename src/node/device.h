#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "base/utc.h"

namespace gpuidx::node {

struct Identity {
  std::string uuid;  // empty if the card has none
  std::string pci_address;
  Strings device_names;  // of its files under /dev, without directories
  std::string model = {};
  std::string serial = {};
  std::string part_number = {};
  std::string vbios = {};
  std::string driver = {};
  Strings checks = {};  // the keys of its Checks
};

struct Check {
  Check(int64_t level = 0, std::string detail = "") : level(level), detail(std::move(detail)) {}
  bool operator==(const Check& other) const {
    return level == other.level && detail == other.detail;
  }

  // 0 while all is well, else 1 or the card's count. Of nvlink_down, the links that are up.
  int64_t level;
  std::string detail;
};

// By health event. What the card does not tell is absent.
using Checks = std::map<std::string, Check>;

inline Check check_of_link(unsigned lanes, unsigned most_lanes) {
  return lanes < most_lanes ? Check(1, fmt::format("x{} of x{}", lanes, most_lanes)) : Check();
}

// What the card does not tell is absent.
struct Reading {
  std::optional<uint32_t> util;  // percent
  std::optional<int64_t> memory_used;
  std::optional<int64_t> memory_total;
  std::optional<double> energy_counter;  // joules since some moment
  std::optional<double> watts;
  bool is_partitioned = false;
  std::optional<uint32_t> memory_util = {};  // percent of the time, not of the bytes
  std::optional<uint32_t> megahertz = {};
  std::map<uint32_t, uint64_t> processes = {};  // the bytes that each holds on it, by pid
};

// One physical card. Any call may throw Error, or never return.
class Device {
 public:
  virtual ~Device() = default;

  // The others are called only once this has succeeded.
  virtual Identity identify() = 0;
  virtual Reading read() = 0;
  // Those since the last call.
  virtual std::vector<uint32_t> take_xids() { return {}; }
  // Whether take_xids has met another event since the last call, which calls for a check.
  virtual bool take_alert() { return false; }

  // Slower than a reading.
  virtual Checks check() { return {}; }

  // Closes it until the next call, so that another program can reset it. Meanwhile, no other card
  // may be called.
  virtual void let_go() {}
};

// The driver says that the card is gone, rather than just not answering.
class DeviceLost : public Error {
 public:
  using Error::Error;
};

using Devices = std::vector<std::unique_ptr<Device>>;

// There is a driver, or a card that wants one, but they have not met yet.
class DriverNotReady : public Error {
 public:
  using Error::Error;
};

// Throws Error, saying what is missing, rather than find no card.
Devices find_nvidia_cards(const std::string& sysfs);

// Those whose render nodes are not among the `known`, which it extends. Throws Error if there are
// none at all.
Devices find_amd_cards(const std::string& sysfs, Strings& known);

// The render nodes of compute partitions. A card's first partition has the card's own instead.
Strings find_amd_partitions(const std::string& sysfs);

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
