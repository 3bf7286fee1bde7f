#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"

namespace gpuidx::node {

struct Identity {
  std::string uuid;  // empty if the card has none
  std::string pci_address;
  Strings device_names;  // of its files under /dev, without directories
};

// What the card does not tell is absent.
struct Reading {
  std::optional<uint32_t> util;  // percent
  std::optional<int64_t> memory_used;
  std::optional<int64_t> memory_total;
  std::optional<double> energy_counter;  // joules since some moment
  std::optional<double> watts;
  bool is_partitioned = false;
  std::vector<uint32_t> pids = {};  // of the processes on it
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
};

using Devices = std::vector<std::unique_ptr<Device>>;

// These throw Error, saying what is missing, rather than find no card.
Devices find_nvidia_cards();
Devices find_amd_cards(const std::string& sysfs);

}  // namespace gpuidx::node
