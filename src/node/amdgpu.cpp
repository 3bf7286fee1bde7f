#include <unistd.h>

#include <cmath>
#include <map>

#include "base/settings.h"
#include "node/best_effort.h"
#include "node/device.h"

namespace gpuidx::node {
namespace {

bool is_present(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

// By lower-case key.
std::map<std::string, std::string> read_uevent(const std::string& device) {
  const Settings lines = parse_settings_file(read_or_empty(device + "/uevent"));
  return {lines.begin(), lines.end()};
}

class AmdCard : public Device {
 public:
  AmdCard(std::string directory, std::string driver)
      : directory_(std::move(directory)), driver_(std::move(driver)) {}

  Identity identify() override {
    auto uevent = read_uevent(directory_);
    Identity identity{attribute("unique_id"), uevent["pci_slot_name"],
                      list_directory(directory_ + "drm")};
    // Without its id, the card would be taken for a replacement.
    if (identity.uuid.empty() && is_present(directory_ + "unique_id"))
      fail("cannot read {}unique_id", directory_);
    identity.model = attribute("product_name");
    identity.serial = attribute("serial_number");
    identity.part_number = attribute("product_number");
    identity.vbios = attribute("vbios_version");
    identity.driver = driver_;
    // An MI250 or MI250X is two GPUs. One tells the power of both, so neither's own is known.
    const bool is_twin = uevent["pci_id"] == "1002:7408" || uevent["pci_id"] == "1002:740C";
    for (const std::string& monitor : list_directory(directory_ + "hwmon")) {
      clock_files_.push_back("hwmon/" + monitor + "/freq1_input");
      if (is_twin) continue;
      for (const char* name : {"/power1_average", "/power1_input"}) {
        power_files_.push_back("hwmon/" + monitor + name);
      }
    }
    return identity;
  }

  Reading read() override {
    if (!is_present(directory_)) throw DeviceLost(directory_ + " is gone");
    Reading reading;
    const std::string partition = attribute("current_compute_partition");
    reading.is_partitioned = ends_with(partition, "PX") && partition != "SPX";
    if (reading.is_partitioned) return reading;
    reading.memory_used = to_integer(attribute("mem_info_vram_used"));
    reading.memory_total = to_integer(attribute("mem_info_vram_total"));
    // Only an idle card is suspended. Its sensors then refuse, as in a reset, or wake it up.
    if (attribute("power/runtime_status") == "suspended") {
      reading.util = 0;
      return reading;
    }
    reading.util = to_uint32(attribute("gpu_busy_percent"));
    if (!reading.util) fail("cannot read {}gpu_busy_percent", directory_);
    reading.memory_util = to_uint32(attribute("mem_busy_percent"));
    reading.watts = read_millions(power_files_);
    if (const auto clock = read_millions(clock_files_)) reading.megahertz = std::lround(*clock);
    return reading;
  }

  Checks check() override {
    Checks checks;
    // Asking would wake it up.
    if (attribute("power/runtime_status") == "suspended") return checks;
    if (const auto errors = count_uncorrected()) checks["ecc_uncorrected"] = *errors;
    check_bad_pages(checks);
    const std::string port = port_to_host();
    const auto lanes = to_uint32(attribute(port + "current_link_width"));
    const auto most_lanes = to_uint32(attribute(port + "max_link_width"));
    if (lanes && most_lanes) checks["link_degraded"] = check_of_link(*lanes, *most_lanes);
    return checks;
  }

 private:
  // Newer cards sit behind a PCIe switch of their own, to which the link is always whole.
  std::string port_to_host() const {
    std::string port;
    while (attribute(port + "../vendor") == "0x1002" &&
           starts_with(attribute(port + "../class"), "0x0604"))
      port += "../";
    return port;
  }

  // Each block of the chip has a file with a line such as "ue: 2".
  std::optional<int64_t> count_uncorrected() const {
    std::optional<int64_t> total;
    for (const std::string& name : list_directory(directory_ + "ras")) {
      if (!ends_with(name, "_err_count")) continue;
      const std::string counts = attribute("ras/" + name);
      const auto count = starts_with(counts, "ue:")
                             ? to_uint32(trim(split(counts, '\n')[0].substr(3)))
                             : std::nullopt;
      // A part of the sum would look like a recovery.
      if (!count) return std::nullopt;
      total = total.value_or(0) + *count;
    }
    return total;
  }

  // A line for each page, which ends in R once it is retired, P while that is pending, or F.
  void check_bad_pages(Checks& checks) const {
    const std::optional<std::string> pages = read_file(directory_ + "ras/gpu_vram_bad_pages");
    if (!pages) return;
    checks["row_remap_pending"] = pages->find(": P") != std::string::npos ? 1 : 0;
    checks["row_remap_failed"] = pages->find(": F") != std::string::npos ? 1 : 0;
  }

  // The driver refuses to read what a card lacks, or while it resets.
  std::string attribute(const std::string& name) const {
    return std::string(trim(read_or_empty(directory_ + name)));
  }

  // Microwatts as watts, or hertz as megahertz. A card that is awake has some of both, so 0 stands
  // for no figure.
  std::optional<double> read_millions(const Strings& files) const {
    for (const std::string& file : files) {
      const int64_t value = to_integer(attribute(file)).value_or(0);
      if (value > 0) return static_cast<double>(value) / 1e6;
    }
    return std::nullopt;
  }

  std::string directory_;
  std::string driver_;
  Strings power_files_;
  Strings clock_files_;
};

// Only AMD's own build of the driver has a version. The other is part of Linux.
std::string amd_driver_version(const std::string& sysfs) {
  const std::string own(trim(read_or_empty(sysfs + "/module/amdgpu/version")));
  const std::string kernel(trim(read_or_empty(sysfs + "/../proc/sys/kernel/osrelease")));
  return own.empty() && !kernel.empty() ? "Linux " + kernel : own;
}

// A display controller or an accelerator of AMD's that no other driver has taken.
bool bus_has_amd_gpu(const std::string& sysfs) {
  const std::string bus = sysfs + "/bus/pci/devices/";
  const Strings devices = list_directory(bus);
  return std::any_of(devices.begin(), devices.end(), [&](const std::string& device) {
    auto uevent = read_uevent(bus + device);
    return starts_with(uevent["pci_id"], "1002:") &&
           contains(Strings{"30000", "38000", "120000"}, uevent["pci_class"]) &&
           contains(Strings{"", "amdgpu"}, uevent["driver"]);
  });
}

}  // namespace

Devices find_amd_cards(const std::string& sysfs, Strings& known) {
  const std::string drm = sysfs + "/class/drm";
  Devices cards;
  for (const std::string& name : list_directory(drm)) {
    const std::string directory = fmt::format("{}/{}/device/", drm, name);
    if (starts_with(name, "renderD") && !contains(known, name) &&
        is_present(directory + "gpu_busy_percent")) {
      cards.push_back(std::make_unique<AmdCard>(directory, amd_driver_version(sysfs)));
      known.push_back(name);
    }
  }
  if (!known.empty()) return cards;
  if (bus_has_amd_gpu(sysfs))
    throw DriverNotReady("a card is on the bus, but not yet under " + drm);
  fail("no card under {}", drm);
}

// They hang from platform devices, which have no sensors and do not name their card.
Strings find_amd_partitions(const std::string& sysfs) {
  Strings names;
  for (const std::string& name : list_directory(sysfs + "/class/drm")) {
    auto uevent = read_uevent(fmt::format("{}/class/drm/{}/device", sysfs, name));
    if (starts_with(uevent["modalias"], "platform:amdgpu_xcp")) names.push_back(name);
  }
  return names;
}

}  // namespace gpuidx::node
