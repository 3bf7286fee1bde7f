#include "analysis/health/advice.h"

#include <fmt/core.h>

#include <map>

#include "base/index_list.h"

namespace gpuidx::health {
namespace {

constexpr int64_t kRetiredPagesLimit = 60;

struct Rule {
  std::string_view key;  // a list of Xids, or another event
  Fault fault;
  Action action;
  const char* text;
};

// An Xid gets the first action in NVIDIA's catalogue of October 2025, which gives no blame.
// "Restart the application" asks nothing of the card. For NVLink errors the action depends on
// details that only the kernel's log has. Without those, it is mostly a reset for 74 and 149.
constexpr Rule kRules[] = {
    {"79", Fault::kHardware, Action::kReboot, "fell off the bus"},
    {"54", Fault::kHardware, Action::kReboot, "power cable not connected"},
    {"48", Fault::kHardware, Action::kReset, "double-bit memory error"},
    {"64", Fault::kHardware, Action::kReset, "memory remapping failed"},
    {"74,149", Fault::kHardware, Action::kReset, "NVLink error"},
    {"95", Fault::kHardware, Action::kReset, "uncontained memory error"},
    {"136", Fault::kHardware, Action::kReset, "a link did not come up"},
    {"140", Fault::kHardware, Action::kReset, "memory error not recovered"},
    {"143", Fault::kHardware, Action::kReset, "the card did not start"},
    {"156", Fault::kHardware, Action::kReset, "a part of the card was retired"},
    {"94", Fault::kHardware, Action::kWatch, "contained memory error"},
    {"144-148,150", Fault::kHardware, Action::kWatch, "NVLink error"},
    {"171-172", Fault::kHardware, Action::kWatch, "more on a double-bit memory error"},
    {"151", Fault::kFirmware, Action::kReboot, "encryption keys could not be renewed"},
    {"46,158", Fault::kFirmware, Action::kReset, "the card timed out"},
    {"62", Fault::kFirmware, Action::kReset, "microcontroller halted"},
    {"109", Fault::kFirmware, Action::kReset, "context switch timed out"},
    {"110", Fault::kFirmware, Action::kReset, "security fault"},
    {"119", Fault::kFirmware, Action::kReset, "GSP firmware timed out"},
    {"120", Fault::kFirmware, Action::kReset, "GSP firmware error"},
    {"155", Fault::kFirmware, Action::kReset, "NVLink error, raised by software"},
    {"167", Fault::kFirmware, Action::kWatch, "PCIe timed out"},
    {"169", Fault::kFirmware, Action::kWatch, "microcontroller halted"},
    {"63", Fault::kWarning, Action::kWatch, "memory remapped"},
    {"92", Fault::kWarning, Action::kWatch, "many corrected memory errors"},
    {"93", Fault::kWarning, Action::kWatch, "the InfoROM is wearing out"},
    {"121", Fault::kWarning, Action::kWatch, "error on the link to the CPU"},
    {"142", Fault::kWarning, Action::kWatch, "video encoder error, for the vendor"},
    {"157,161", Fault::kWarning, Action::kWatch, "a bad part could not be retired"},
    {"160", Fault::kWarning, Action::kWatch, "a part of the card was retired"},
    {"163-165", Fault::kWarning, Action::kWatch, "power smoothing is off or worn"},
    {"168", Fault::kWarning, Action::kWatch, "less memory can be used"},
    {"78", Fault::kOther, Action::kWatch, "a vGPU did not start; update the software"},
    {"159", Fault::kOther, Action::kWatch, "bus error; check unified memory"},
    {"166,170", Fault::kOther, Action::kWatch, "error on an encrypted NVLink"},
    {"8,43", Fault::kOther, Action::kNone, "channel stopped"},
    {"11,25,32,80", Fault::kOther, Action::kNone, "bad commands sent to the card"},
    {"13,44,69", Fault::kOther, Action::kNone, "graphics exception"},
    {"31", Fault::kOther, Action::kNone, "page fault"},
    {"37-38,66-67,141", Fault::kOther, Action::kNone, "error in the driver or in CUDA"},
    {"39-41,70-72,75-77,85,126-135", Fault::kOther, Action::kNone, "copy engine error"},
    {"45", Fault::kOther, Action::kNone, "cleanup after another error"},
    {"68,83-84,88-89,96-98", Fault::kOther, Action::kNone, "video decoder error"},
    {"60,82,86,99-105,139", Fault::kOther, Action::kNone, "video or image engine error"},
    {"106-107", Fault::kOther, Action::kNone, "a test message"},
    {"137", Fault::kOther, Action::kNone, "forbidden access over NVLink"},
    {"152-153", Fault::kOther, Action::kNone, "deep learning accelerator error"},
    {"154", Fault::kOther, Action::kNone, "recovery action changed"},
    {"162", Fault::kOther, Action::kNone, "power smoothing is on again"},
    {"row_remap_failed", Fault::kHardware, Action::kReplace, "bad memory could not be remapped"},
    {"sram_limit_exceeded", Fault::kHardware, Action::kReplace, "SRAM errors are over the limit"},
    {"lost", Fault::kHardware, Action::kReboot, "lost to the driver"},
    {"ecc_uncorrected", Fault::kHardware, Action::kReset, "uncorrected memory errors"},
    {"reboot_required", Fault::kWarning, Action::kReboot, "the driver asks for a reboot"},
    {"reset_required", Fault::kWarning, Action::kReset, "the driver asks for a reset"},
    {"row_remap_pending", Fault::kWarning, Action::kReset, "bad memory waits to be remapped"},
    {"was_lost", Fault::kWarning, Action::kWatch, "did not answer for a while"},
    {"nvlink_down", Fault::kWarning, Action::kWatch, "an NVLink went down"},
    {"nvlink_errors", Fault::kWarning, Action::kWatch, "NVLink errors keep coming"},
    {"link_degraded", Fault::kWarning, Action::kWatch, "PCIe link narrower than it can be"},
    {"slowdown", Fault::kWarning, Action::kWatch, "slowed down by heat or power"},
    {kSlowInJobs, Fault::kWarning, Action::kWatch, "slower than its peers in several users' jobs"},
    {"pages_retired", Fault::kWarning, Action::kNone, "memory pages retired"},
    {"recovered", Fault::kOther, Action::kNone, "recovered"},
};

// By an Xid's number or an event's name.
const std::map<std::string, const Rule*>& rules_by_key() {
  static const auto kByKey = [] {
    std::map<std::string, const Rule*> rules;
    for (const Rule& rule : kRules) {
      if (rule.key[0] > '9') {
        rules.emplace(rule.key, &rule);
      } else {
        for (const uint32_t xid : parse_indices(rule.key)) rules[std::to_string(xid)] = &rule;
      }
    }
    return rules;
  }();
  return kByKey;
}

// Null for what gpuidx does not know.
const Rule* rule_for(const std::string& key) {
  const auto found = rules_by_key().find(key);
  return found != rules_by_key().end() ? found->second : nullptr;
}

}  // namespace

std::string_view action_name(Action action) {
  constexpr std::string_view kNames[] = {"none",  "watch",  "unknown", "drain",
                                         "reset", "reboot", "replace"};
  return kNames[static_cast<size_t>(action)];
}

std::string_view action_advice(Action action) {
  constexpr std::string_view kAdvice[] = {
      "",
      "The card can stay in service. Look into it if this lasts or comes back.",
      "Look at gpuidx-node on the node: systemctl status gpuidx-node.",
      "Take it out of service, and test it before you resume it.",
      "Drain the card, reset it once its job has ended, and resume it.",
      "Drain the node and reboot it. If this comes back, tell the vendor.",
      "Drain the card, run the maker's diagnostic and ask the vendor for another card."};
  return kAdvice[static_cast<size_t>(action)];
}

std::string_view fault_name(Fault fault) {
  constexpr std::string_view kNames[] = {"other", "early warning", "firmware or hardware",
                                         "hardware"};
  return kNames[static_cast<size_t>(fault)];
}

Fault fault_of_xid(uint32_t xid) {
  const Rule* rule = rule_for(std::to_string(xid));
  return rule != nullptr ? rule->fault : Fault::kOther;
}

Meaning meaning_of(const HealthEvent& event) {
  const bool is_xid = event.event == "xid" && event.xid;
  const Rule* rule = rule_for(is_xid ? std::to_string(*event.xid) : event.event);
  const std::string name =
      is_xid ? fmt::format("Xid {}", *event.xid) : fmt::format("{:.40}", event.event);
  if (rule == nullptr)
    return {Fault::kOther, Action::kWatch, name + ", which gpuidx does not know",
            "an unknown error"};
  Meaning meaning{rule->fault, rule->action, (is_xid ? name + ", " : "") + rule->text, rule->text};
  if (!event.detail.empty()) meaning.text += fmt::format(" ({:.60})", event.detail);
  if (is_xid && event.detail == "fatal") meaning.action = std::max(meaning.action, Action::kReset);
  if (is_xid && event.detail == "not fatal")
    meaning.action = std::min(meaning.action, Action::kWatch);
  if (is_xid) return meaning;
  if (event.count) meaning.text += fmt::format(" ({})", *event.count);
  if (!event.ends.empty()) meaning.text += " from " + event.ends;
  if (event.event == "pages_retired" && event.count >= kRetiredPagesLimit)
    meaning.action = Action::kReplace;
  return meaning;
}

bool is_lasting(const HealthEvent& event) { return meaning_of(event).action == Action::kReplace; }

bool tells_of_damage(const HealthEvent& event) {
  return is_lasting(event) || (!event.ends.empty() && damage_events().count(event.ends) != 0);
}

NameSet damage_events() {
  NameSet keys;
  for (const auto& [key, rule] : rules_by_key()) {
    if (is_lasting({"", {}, "", 0, key, {}, kRetiredPagesLimit})) keys.insert(key);
  }
  return keys;
}

NameSet incriminating_events() {
  NameSet keys;
  for (const auto& [key, rule] : rules_by_key()) {
    if (rule->fault >= (to_uint32(key) ? Fault::kWarning : Fault::kFirmware)) keys.insert(key);
  }
  return keys;
}

bool is_ended_by(const HealthEvent& event, const std::string& ends) {
  if (ends.empty()) return !is_lasting(event);
  return event.event == ends;
}

bool has_lapsed(const HealthEvent& event, Time current) {
  return (event.event == "xid" || event.event == "was_lost") && current - event.time > kDay &&
         meaning_of(event).action < Action::kReset;
}

}  // namespace gpuidx::health
