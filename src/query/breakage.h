#pragma once

#include <map>

#include "store/reader.h"

namespace gpuidx {

// What failed in a window, whatever the runs' states say.
struct Breakage {
  double failed_seconds = 0;  // GPU time within the window
  // The runs that a card's fault or a node's failure ended within the window.
  size_t by_cards = 0;
  size_t by_nodes = 0;
  double interrupted_seconds = 0;         // all the GPU time that they had held by then
  std::map<std::string, size_t> by_type;  // of the card that failed, in lower case
  std::set<Gpu> faulty;                   // the cards that had to leave service, also without a job
};

Breakage find_breakage(Reader& store, const RunFilter& filter);

}  // namespace gpuidx
