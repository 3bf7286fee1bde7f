#include <dlfcn.h>

#include <utility>

#include "node/best_effort.h"
#include "node/device.h"
#include "node/nvml_abi.h"
#include "record/usage.h"

namespace gpuidx::node {
namespace {

// A card in trouble can raise Xids without end.
constexpr size_t kMaxXidsAtOnce = 4096;
constexpr unsigned kMaxProcesses = 256;

// Never unloaded once it has found cards: a thread may be stuck inside it.
class NvmlLibrary {
 public:
  NvmlLibrary() : library_(dlopen("libnvidia-ml.so.1", RTLD_NOW)) {
    if (library_ == nullptr) fail("{}", dlerror());
  }

  // So that the next try finds a library that was upgraded to match the driver.
  void unload() const {
    call("nvmlShutdown");
    dlclose(library_);
  }

  // It cannot close one card alone. The handles of all are void from here on.
  void close_cards() const {
    ++*session_;
    call("nvmlShutdown");
    call("nvmlInit_v2");
  }
  uint64_t session() const { return *session_; }

  // A function that an older driver lacks is one that it does not support.
  template <typename... Args>
  nvml::Status call(const char* name, Args... args) const {
    const auto function = reinterpret_cast<nvml::Status (*)(Args...)>(dlsym(library_, name));
    return function != nullptr ? function(args...) : nvml::kNotSupported;
  }

  template <typename... Args>
  bool succeeds(const char* name, Args... args) const {
    return call(name, args...) == nvml::kSuccess;
  }

  template <typename... Args>
  void require(const char* name, Args... args) const {
    check(name, call(name, args...));
  }

  void check(const char* name, nvml::Status status) const {
    if (status == nvml::kSuccess) return;
    const auto explain =
        reinterpret_cast<const char* (*)(nvml::Status)>(dlsym(library_, "nvmlErrorString"));
    const std::string message = fmt::format("{} failed: {} ({})", name,
                                            explain != nullptr ? explain(status) : "error", status);
    if (status == nvml::kLost) throw DeviceLost(message);
    throw Error(message);
  }

  // Empty if it is not told.
  template <typename... Args>
  std::string text(const char* name, Args... args) const {
    char buffer[nvml::kTextSize + 1] = {};
    return succeeds(name, args..., &buffer[0], nvml::kTextSize) ? buffer : "";
  }

 private:
  void* library_;
  std::shared_ptr<uint64_t> session_ = std::make_shared<uint64_t>(1);
};

// The driver has a line such as "gpu1/gi2/access 156" for each MIG instance that a card could have.
Strings mig_device_names(const std::string& sysfs, unsigned minor) {
  const std::string table = read_or_empty(sysfs + "/../proc/driver/nvidia-caps/mig-minors");
  const std::string card = fmt::format("gpu{}/", minor);
  Strings names;
  for (const std::string_view line : split(table, '\n')) {
    if (starts_with(line, card))
      names.push_back(fmt::format("nvidia-cap{}", line.substr(line.find(' ') + 1)));
  }
  return names;
}

// As on a node without GPUs that shares its image with those that have some.
bool bus_lacks_nvidia(const std::string& sysfs) {
  const std::string bus = sysfs + "/bus/pci/devices/";
  const Strings devices = list_directory(bus);
  return !devices.empty() && std::none_of(devices.begin(), devices.end(), [&](const auto& device) {
    return starts_with(read_or_empty(bus + device + "/vendor"), "0x10de");
  });
}

Check check_of_clock(uint64_t reasons) {
  if ((reasons & nvml::kPowerBrake) != 0) return {1, "the power brake"};
  if ((reasons & nvml::kHeat) != 0) return {1, "heat"};
  return (reasons & nvml::kHardwareSlowdown) != 0 ? 1 : 0;
}

class NvidiaCard : public Device {
 public:
  NvidiaCard(NvmlLibrary library, unsigned position, std::string sysfs)
      : nvml_(std::move(library)), position_(position), sysfs_(std::move(sysfs)) {}

  Identity identify() override {
    char uuid[nvml::kTextSize + 1] = {};
    unsigned minor = 0;
    open();
    nvml_.require("nvmlDeviceGetUUID", handle_, &uuid[0], nvml::kTextSize);
    nvml_.require("nvmlDeviceGetMinorNumber", handle_, &minor);
    Identity identity{uuid, "", mig_device_names(sysfs_, minor)};
    identity.device_names.push_back(fmt::format("nvidia{}", minor));
    if (nvml::PciInfo pci{}; nvml_.succeeds("nvmlDeviceGetPciInfo_v3", handle_, &pci)) {
      identity.pci_address = fmt::format("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device);
      address_ = identity.pci_address;
    }
    identity.model = nvml_.text("nvmlDeviceGetName", handle_);
    identity.serial = nvml_.text("nvmlDeviceGetSerial", handle_);
    identity.part_number = nvml_.text("nvmlDeviceGetBoardPartNumber", handle_);
    identity.vbios = nvml_.text("nvmlDeviceGetVbiosVersion", handle_);
    identity.driver = nvml_.text("nvmlSystemGetDriverVersion");
    return identity;
  }

  void let_go() override { nvml_.close_cards(); }

  Reading read() override {
    open();
    Reading reading;
    nvml::Utilization rates{};
    const nvml::Status status = nvml_.call("nvmlDeviceGetUtilizationRates", handle_, &rates);
    if (status == nvml::kSuccess) {
      reading.util = rates.gpu;
      reading.memory_util = rates.memory;
    } else if (is_in_mig_mode()) {
      reading.is_partitioned = true;
      return reading;
    } else if (status != nvml::kNotSupported) {
      nvml_.check("nvmlDeviceGetUtilizationRates", status);
    }
    read_memory(reading);
    read_energy(reading);
    if (unsigned clock = 0;
        reading.util >= kIdleBelow &&
        nvml_.succeeds("nvmlDeviceGetClockInfo", handle_, nvml::kCoreClock, &clock))
      reading.megahertz = clock;
    // A process that comes or goes changes the memory in use, where the card tells that.
    if (!reading.memory_used || reading.memory_used != last_memory_) list_processes();
    last_memory_ = reading.memory_used;
    reading.processes = processes_;
    return reading;
  }

  std::vector<uint32_t> take_xids() override {
    open();
    std::vector<uint32_t> xids;
    for (size_t count = 0; has_events_ && count < kMaxXidsAtOnce; ++count) {
      nvml::Event event{};
      if (!nvml_.succeeds("nvmlEventSetWait_v2", events_, &event, 0U)) break;
      if (event.type == nvml::kXidEvents) xids.push_back(event.data);
      has_alert_ |= event.type != nvml::kXidEvents;
    }
    return xids;
  }

  bool take_alert() override { return std::exchange(has_alert_, false); }

  Checks check() override {
    open();
    Checks checks;
    check_fields(checks);
    check_memory(checks);
    check_nvlinks(checks);
    unsigned lanes = 0;
    unsigned most_lanes = 0;
    if (nvml_.succeeds("nvmlDeviceGetCurrPcieLinkWidth", handle_, &lanes) &&
        nvml_.succeeds("nvmlDeviceGetMaxPcieLinkWidth", handle_, &most_lanes)) {
      checks["link_degraded"] = check_of_link(lanes, most_lanes);
    }
    uint64_t reasons = 0;
    if (nvml_.succeeds("nvmlDeviceGetCurrentClocksEventReasons", handle_, &reasons) ||
        nvml_.succeeds("nvmlDeviceGetCurrentClocksThrottleReasons", handle_, &reasons)) {
      checks["slowdown"] = check_of_clock(reasons);
    }
    return checks;
  }

 private:
  // Cards before Ampere retire pages where later ones remap rows.
  void check_fields(Checks& checks) const {
    nvml::Field fields[4];
    auto& [single_bits, double_bits, pending, recovery] = fields;
    single_bits.id = nvml::kRetiredForSingleBits;
    double_bits.id = nvml::kRetiredForDoubleBits;
    pending.id = nvml::kRetirementPending;
    recovery.id = nvml::kRecoveryAction;
    if (!nvml_.succeeds("nvmlDeviceGetFieldValues", handle_, 4, &fields[0])) return;
    if (single_bits.status == nvml::kSuccess && double_bits.status == nvml::kSuccess)
      checks["pages_retired"] = single_bits.value() + double_bits.value();
    if (pending.status == nvml::kSuccess) checks["row_remap_pending"] = pending.value();
    if (recovery.status != nvml::kSuccess) return;
    const int64_t action = recovery.value();
    checks["reset_required"] = action == nvml::kReset || action == nvml::kDrainAndReset ? 1 : 0;
    checks["reboot_required"] = action == nvml::kReboot ? 1 : 0;
  }

  void open() {
    if (session_ == nvml_.session()) return;
    // A card that has dropped out meanwhile has changed the numbers of others.
    if (address_.empty()) {
      nvml_.require("nvmlDeviceGetHandleByIndex_v2", position_, &handle_);
    } else {
      nvml_.require("nvmlDeviceGetHandleByPciBusId_v2", address_.c_str(), &handle_);
    }
    // One kind that the driver does not know would leave all unregistered.
    uint64_t supported = 0;
    nvml_.call("nvmlDeviceGetSupportedEventTypes", handle_, &supported);
    const uint64_t kinds = nvml::kXidEvents | (supported & nvml::kAlertEvents);
    // A set for each card, so that a card that hangs holds back no other's events.
    has_events_ = nvml_.succeeds("nvmlEventSetCreate", &events_) &&
                  nvml_.succeeds("nvmlDeviceRegisterEvents", handle_, kinds, events_);
    session_ = nvml_.session();
  }

  void check_memory(Checks& checks) const {
    if (uint64_t errors = 0; nvml_.succeeds("nvmlDeviceGetTotalEccErrors", handle_,
                                            nvml::kUncorrected, nvml::kSinceDriverLoad, &errors)) {
      checks["ecc_uncorrected"] = static_cast<int64_t>(errors);
    }
    unsigned corrected = 0;
    unsigned uncorrected = 0;
    unsigned is_pending = 0;
    unsigned has_failed = 0;
    if (nvml_.succeeds("nvmlDeviceGetRemappedRows", handle_, &corrected, &uncorrected, &is_pending,
                       &has_failed)) {
      checks["row_remap_pending"] = is_pending;
      checks["row_remap_failed"] = has_failed;
    }
    if (nvml::SramErrors sram; nvml_.succeeds("nvmlDeviceGetSramEccErrorStatus", handle_, &sram))
      checks["sram_limit_exceeded"] = sram.is_over_limit;
  }

  // Blackwell has fields in place of the counters.
  int64_t count_nvlink_errors(unsigned link) const {
    int64_t total = 0;
    for (int counter = 0; counter < nvml::kNvLinkCounters; ++counter) {
      if (uint64_t errors = 0;
          nvml_.succeeds("nvmlDeviceGetNvLinkErrorCounter", handle_, link, counter, &errors))
        total += static_cast<int64_t>(errors);
    }
    for (const unsigned id :
         {nvml::kNvLinkBadPackets, nvml::kNvLinkIntegrityErrors, nvml::kNvLinkFailedRecoveries}) {
      nvml::Field field;
      field.id = id;
      field.scope = link;
      if (nvml_.succeeds("nvmlDeviceGetFieldValues", handle_, 1, &field) &&
          field.status == nvml::kSuccess)
        total += field.value();
    }
    return total;
  }

  void check_nvlinks(Checks& checks) const {
    for (unsigned link = 0; link < nvml::kMaxNvLinks; ++link) {
      int state = 0;
      if (!nvml_.succeeds("nvmlDeviceGetNvLinkState", handle_, link, &state)) continue;
      checks["nvlink_down"].level += state != 0 ? 1 : 0;
      checks["nvlink_errors"].level += state != 0 ? count_nvlink_errors(link) : 0;
    }
  }

  bool is_in_mig_mode() const {
    unsigned current = 0;
    unsigned pending = 0;
    return nvml_.succeeds("nvmlDeviceGetMigMode", handle_, &current, &pending) && current != 0;
  }

  void read_memory(Reading& reading) const {
    if (nvml::Memory2 memory; nvml_.succeeds("nvmlDeviceGetMemoryInfo_v2", handle_, &memory)) {
      reading.memory_used = memory.used;
      reading.memory_total = memory.total;
    } else if (nvml::Memory old{}; nvml_.succeeds("nvmlDeviceGetMemoryInfo", handle_, &old)) {
      reading.memory_used = old.used;
      reading.memory_total = old.total;
    }
  }

  void read_energy(Reading& reading) const {
    uint64_t millijoules = 0;
    unsigned milliwatts = 0;
    if (nvml_.succeeds("nvmlDeviceGetTotalEnergyConsumption", handle_, &millijoules)) {
      reading.energy_counter = static_cast<double>(millijoules) / 1000;
    } else if (nvml_.succeeds("nvmlDeviceGetPowerUsage", handle_, &milliwatts)) {
      reading.watts = milliwatts / 1000.0;
    }
  }

  void list_processes() {
    unsigned count = kMaxProcesses;
    std::vector<nvml::Process> processes(count);
    // Drivers 535.43 to 535.86 write longer entries from _v3, and 535.98 lacks it.
    nvml::Status status =
        nvml_.call("nvmlDeviceGetComputeRunningProcesses_v2", handle_, &count, processes.data());
    if (status == nvml::kNotSupported)
      status =
          nvml_.call("nvmlDeviceGetComputeRunningProcesses_v3", handle_, &count, processes.data());
    if (status != nvml::kSuccess) count = 0;
    processes_.clear();
    for (unsigned i = 0; i < count; ++i) processes_[processes.at(i).pid] = processes.at(i).memory;
  }

  NvmlLibrary nvml_;
  unsigned position_;  // NVML's own number, which is neither Slurm's IDX nor the minor
  std::string sysfs_;
  std::string address_;
  uint64_t session_ = 0;  // of the library, in which the next two are valid
  nvml::Handle handle_ = nullptr;
  nvml::EventSet events_ = nullptr;
  bool has_events_ = false;
  bool has_alert_ = false;
  std::optional<int64_t> last_memory_;
  std::map<uint32_t, uint64_t> processes_;
};

}  // namespace

Devices find_nvidia_cards(const std::string& sysfs) {
  const NvmlLibrary library;
  unsigned count = 0;
  try {
    library.require("nvmlInit_v2");
    library.require("nvmlDeviceGetCount_v2", &count);
    if (count == 0) fail("the driver knows no card");
  } catch (const Error& error) {
    library.unload();
    if (bus_lacks_nvidia(sysfs)) throw;
    throw DriverNotReady(error.what());
  }
  Devices cards;
  for (unsigned i = 0; i < count; ++i)
    cards.push_back(std::make_unique<NvidiaCard>(library, i, sysfs));
  return cards;
}

}  // namespace gpuidx::node
