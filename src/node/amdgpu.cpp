#include <unistd.h>

#include "base/settings.h"
#include "node/best_effort.h"
#include "node/device.h"

namespace gpuidx::node {
namespace {

class AmdCard : public Device {
 public:
  explicit AmdCard(std::string directory) : directory_(std::move(directory)) {}

  Identity identify() override {
    Identity identity{attribute("unique_id"), "", list_directory(directory_ + "drm")};
    for (const auto& [key, value] : parse_settings_file(attribute("uevent"))) {
      if (key == "pci_slot_name") identity.pci_address = value;
    }
    for (const std::string& monitor : list_directory(directory_ + "hwmon")) {
      for (const char* name : {"/power1_input", "/power1_average"}) {
        const std::string file = "hwmon/" + monitor + name;
        if (access((directory_ + file).c_str(), F_OK) == 0) power_file_ = file;
      }
    }
    return identity;
  }

  Reading read() override {
    Reading reading;
    const std::string partition = attribute("current_compute_partition");
    reading.is_partitioned = ends_with(partition, "PX") && partition != "SPX";
    if (reading.is_partitioned) return reading;
    reading.util = to_uint32(attribute("gpu_busy_percent"));
    if (!reading.util) fail("cannot read {}gpu_busy_percent", directory_);
    reading.memory_used = to_integer(attribute("mem_info_vram_used"));
    reading.memory_total = to_integer(attribute("mem_info_vram_total"));
    if (power_file_.empty()) return reading;
    if (const auto microwatts = to_integer(attribute(power_file_))) {
      reading.watts = static_cast<double>(*microwatts) / 1e6;
    }
    return reading;
  }

 private:
  // The driver refuses to read what a card lacks, or while it resets.
  std::string attribute(const std::string& name) const {
    return std::string(trim(read_or_empty(directory_ + name)));
  }

  std::string directory_;
  std::string power_file_;
};

}  // namespace

Devices find_amd_cards(const std::string& sysfs) {
  const std::string drm = sysfs + "/class/drm";
  Devices cards;
  for (const std::string& name : list_directory(drm)) {
    const std::string directory = fmt::format("{}/{}/device/", drm, name);
    if (starts_with(name, "renderD") &&
        access((directory + "gpu_busy_percent").c_str(), F_OK) == 0) {
      cards.push_back(std::make_unique<AmdCard>(directory));
    }
  }
  if (cards.empty()) fail("no card under {}", drm);
  return cards;
}

}  // namespace gpuidx::node
