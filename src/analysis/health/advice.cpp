#include "analysis/health/advice.h"

#include <fmt/core.h>

#include "analysis/suspects/hardware.h"

namespace gpuidx::health {
namespace {

constexpr uint32_t kOffTheBus = 79;
constexpr int64_t kRetiredPagesLimit = 60;

template <typename Key>
struct Rule {
  Key key;
  Action action;
  const char* text;
};

// The first action in NVIDIA's catalogue. "Restart the application" asks nothing of the card. For
// 74 and 149 it depends on details that NVML does not pass on, and is mostly a reset.
constexpr Rule<uint32_t> kXidRules[] = {
    {13, Action::kNone, "graphics exception"},
    {31, Action::kNone, "page fault"},
    {43, Action::kNone, "channel stopped"},
    {45, Action::kNone, "cleanup after another error"},
    {48, Action::kReset, "double-bit memory error"},
    {62, Action::kReset, "microcontroller halted"},
    {63, Action::kNone, "memory remapped"},
    {64, Action::kReset, "memory remapping failed"},
    {68, Action::kNone, "video decoder error"},
    {74, Action::kReset, "NVLink error"},
    {kOffTheBus, Action::kReboot, "fell off the bus"},
    {92, Action::kNone, "many corrected memory errors"},
    {94, Action::kNone, "contained memory error"},
    {95, Action::kReset, "uncontained memory error"},
    {109, Action::kReset, "context switch timed out"},
    {119, Action::kReset, "GSP firmware timed out"},
    {120, Action::kReset, "GSP firmware error"},
    {140, Action::kReset, "memory error not recovered"},
    {149, Action::kReset, "NVLink error"},
    {154, Action::kNone, "recovery action changed"},
};

constexpr Rule<std::string_view> kEventRules[] = {
    {"lost", Action::kReboot, "lost to the driver"},
    {"ecc_uncorrected", Action::kReset, "uncorrected memory errors"},
    {"row_remap_pending", Action::kReset, "bad memory waits to be remapped"},
    {"row_remap_failed", Action::kReplace, "bad memory could not be remapped"},
    {"sram_limit_exceeded", Action::kReplace, "SRAM errors are over the limit"},
    {"pages_retired", Action::kNone, "memory pages retired"},
    {"reset_required", Action::kReset, "the driver asks for a reset"},
    {"reboot_required", Action::kReboot, "the driver asks for a reboot"},
    {"link_degraded", Action::kWatch, "PCIe link narrower than it can be"},
    {"slowdown", Action::kWatch, "slowed down by heat or power"},
    {"recovered", Action::kNone, "recovered"},
};

Meaning meaning_of_xid(uint32_t xid) {
  for (const auto& rule : kXidRules) {
    if (rule.key != xid) continue;
    const bool is_cards_own = suspects::kind_of_xid(xid) != suspects::XidKind::kOther;
    return {std::max(rule.action, is_cards_own ? Action::kWatch : Action::kNone),
            fmt::format("Xid {}, {}", xid, rule.text)};
  }
  return {Action::kWatch, fmt::format("Xid {}, which gpuidx does not know", xid)};
}

}  // namespace

std::string_view action_name(Action action) {
  constexpr std::string_view kNames[] = {"none", "watch", "unknown", "reset", "reboot", "replace"};
  return kNames[static_cast<size_t>(action)];
}

std::string_view action_advice(Action action) {
  constexpr std::string_view kAdvice[] = {
      "",
      "The card can stay in service. Look into it if this lasts or comes back.",
      "Look at gpuidx-node on the node: systemctl status gpuidx-node.",
      "Drain the node, stop gpuidx-node, reset the card and start gpuidx-node; or reboot.",
      "Drain the node and reboot it. If this comes back, tell the vendor.",
      "Drain the node, run the maker's diagnostic and ask the vendor for another card."};
  return kAdvice[static_cast<size_t>(action)];
}

Meaning meaning_of(const HealthEvent& event) {
  if (event.event == "xid" && event.xid) return meaning_of_xid(*event.xid);
  for (const auto& rule : kEventRules) {
    if (rule.key != event.event) continue;
    Meaning meaning{rule.action, rule.text};
    if (event.count) meaning.text += fmt::format(" ({})", *event.count);
    if (!event.ends.empty()) meaning.text += " from " + event.ends;
    if (event.event == "pages_retired" && event.count >= kRetiredPagesLimit)
      meaning.action = Action::kReplace;
    return meaning;
  }
  return {Action::kWatch, fmt::format("{:.40}, which gpuidx does not know", event.event)};
}

bool is_lasting(const HealthEvent& event) { return meaning_of(event).action == Action::kReplace; }

bool tells_of_damage(const HealthEvent& event) {
  HealthEvent ended;
  ended.event = event.ends;
  ended.count = kRetiredPagesLimit;
  return is_lasting(event) || is_lasting(ended);
}

bool is_ended_by(const HealthEvent& event, const std::string& ends) {
  if (ends.empty()) return !is_lasting(event);
  return event.event == ends || (ends == "lost" && event.xid == kOffTheBus);
}

bool has_lapsed(const HealthEvent& event, Time current) {
  return event.event == "xid" && current - event.time > kDay &&
         meaning_of(event).action < Action::kReset;
}

}  // namespace gpuidx::health
