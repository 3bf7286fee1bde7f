#pragma once

#include <string>
#include <utility>

#include "record/gpu.h"
#include "record/record.h"

namespace gpuidx {

// The physical card behind a GPU from some time on. One written by hand after a repair may know
// nothing but that time.
struct Card {
  std::string cluster;
  Gpu gpu;
  Time since = 0;
  std::string source = {};  // "node" or "manual"
  std::string uuid = {};
  std::string pci_address = {};
  std::string device_file = {};
  std::string serial = {};
  std::string part_number = {};
  std::string vbios = {};
  std::string driver = {};
  std::string model = {};
  Strings checks = {};  // the health events that the card can tell of, where a collector asked it
};

// What tells of the card itself, by its key in a record.
inline constexpr std::pair<const char*, std::string Card::*> kCardDetails[] = {
    {"gpu_uuid", &Card::uuid},           {"pci_address", &Card::pci_address},
    {"device_file", &Card::device_file}, {"serial", &Card::serial},
    {"part_number", &Card::part_number}, {"vbios", &Card::vbios},
    {"driver", &Card::driver},           {"model", &Card::model}};

Record to_record(const Card& card);
Card card_from_json(const json::Value& record);

}  // namespace gpuidx
