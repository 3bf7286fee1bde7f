#include "analysis/suspects/hardware.h"

#include <algorithm>

namespace gpuidx::suspects {

CardFacts facts_of(std::vector<Card> records) {
  std::sort(records.begin(), records.end(),
            [](const Card& a, const Card& b) { return a.since < b.since; });
  CardFacts facts;
  for (const Card& card : records) {
    const bool is_another = !card.uuid.empty() && !facts.uuid.empty() && card.uuid != facts.uuid;
    if (is_another || card.source == "manual") facts.repaired = card.since;
    if (is_another || !card.pci_address.empty()) facts.pci_address = card.pci_address;
    if (!card.uuid.empty()) facts.uuid = card.uuid;
  }
  return facts;
}

XidKind kind_of_xid(uint32_t xid) {
  constexpr uint32_t kHardware[] = {48, 64, 74, 79, 94, 95, 140};
  constexpr uint32_t kFirmware[] = {62, 119, 120};
  constexpr uint32_t kWarnings[] = {63, 92};
  if (contains(kHardware, xid)) return XidKind::kHardware;
  if (contains(kFirmware, xid)) return XidKind::kFirmware;
  return contains(kWarnings, xid) ? XidKind::kWarning : XidKind::kOther;
}

std::string_view xid_kind_name(XidKind kind) {
  constexpr std::string_view kNames[] = {"other", "early warning", "firmware or hardware",
                                         "hardware"};
  return kNames[static_cast<size_t>(kind)];
}

}  // namespace gpuidx::suspects
