#pragma once

#include "analysis/health/cost.h"
#include "analysis/health/findings.h"
#include "query/runs.h"

namespace gpuidx {

// One physical card's life.
struct CardPage {
  Card card;                            // the latest that is known of it
  std::vector<health::Stay> stays;      // by time
  std::vector<HealthEvent> events;      // by time
  std::optional<health::Standing> now;  // absent once it has been taken out
  Strings predecessors;                 // the cards that were in its last slot before it
  health::Cost cost;
};

// `name` is a UUID, a serial number, or a GPU, which stands for the last card that was seen there.
// A board with two GPUs has one serial number and two pages. Throws Error rather than find none.
std::vector<CardPage> find_card_pages(const SiteConfig& site, const NameSet& clusters,
                                      const std::string& name);

}  // namespace gpuidx
