#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "analysis/health/advice.h"
#include "record/card.h"

namespace gpuidx::suspects {

// What the card records of one GPU come to.
struct CardFacts {
  Time repaired = 0;  // the last record made by hand, or change of UUID; 0 if there was none
  std::string uuid;
  std::string pci_address;
};

CardFacts facts_of(std::vector<Card> records);

using XidKind = health::Fault;
inline XidKind kind_of_xid(uint32_t xid) { return health::fault_of_xid(xid); }

}  // namespace gpuidx::suspects
