#pragma once

#include <memory>

#include "analysis/health/cost.h"
#include "query/fleet.h"
#include "query/runs.h"

namespace gpuidx {

// One physical card's life.
struct CardPage {
  std::shared_ptr<const health::CardHistory> history;  // owns the stays
  Card card;  // the latest that is known of it, with the GPU where it is or was last
  std::vector<const health::Stay*> stays;  // by time
  std::vector<HealthEvent> events;         // by time
  Strings predecessors;                    // the cards that were in its last slot before it
  health::Cost cost;
  std::optional<health::Standing> now = {};  // absent once it has been taken out
  std::vector<Action> service = {};          // its drains and returns, by time
};

// `name` is a UUID, a serial number, or a GPU, which stands for the last card that was seen there.
// Gives the latest stay of each such card: a board with two GPUs has one serial number.
std::vector<const health::Stay*> stays_named(const health::CardHistory& history,
                                             const std::string& name);

// A page for each card of that name. Throws Error rather than find none.
std::vector<CardPage> find_card_pages(const SiteConfig& site, const NameSet& clusters,
                                      const std::string& name, bool with_suspects = true);

}  // namespace gpuidx
