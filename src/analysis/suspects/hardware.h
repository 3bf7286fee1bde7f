#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "record/card.h"

namespace gpuidx::suspects {

// What the card records of one GPU come to.
struct CardFacts {
  Time repaired = 0;  // the last record made by hand, or change of UUID; 0 if there was none
  std::string uuid;
  std::string pci_address;
};

CardFacts facts_of(std::vector<Card> records);

enum class XidKind { kOther, kWarning, kFirmware, kHardware };

// kOther is usually the application's doing.
XidKind kind_of_xid(uint32_t xid);
std::string_view xid_kind_name(XidKind kind);

}  // namespace gpuidx::suspects
