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

}  // namespace gpuidx::suspects
