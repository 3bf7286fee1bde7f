#pragma once

#include <memory>
#include <tuple>
#include <vector>

#include "analysis/health/card_history.h"

namespace gpuidx::suspects {

// Stands for whichever of a node's GPUs a run without indices had.
constexpr uint32_t kUnknownIndex = kMaxGpuIndex + 1;

// A card, by the GPU where it is now or was last. Without a life, the slot stands for the card.
struct CardId {
  Gpu gpu;
  const health::Life* life = nullptr;

  bool operator<(const CardId& other) const {
    return std::tie(gpu, life) < std::tie(other.gpu, other.life);
  }
};

// The card that a slot's runs go to from some time on.
struct Tenant {
  Time from = 0;
  CardId card;
  Time counts_from = 0;  // earlier runs do not count against it; kEndOfTime if it is gone
};

// One cluster's cards, as they bear on the runs of a window.
struct Tenancy {
  std::shared_ptr<const health::CardHistory> history = std::make_shared<health::CardHistory>();
  std::string cluster = {};
  Window window = {};

  Tenant tenant_at(const Gpu& slot, Time time) const;
  // Those of the window, by time. Never empty.
  std::vector<Tenant> tenants(const Gpu& slot) const;

  // When the card that is in the slot at `until` was repaired, or came to the node in another's
  // place. For kUnknownIndex any card's renewal counts, as it may have been what mended the runs.
  Time renewed(const Gpu& slot, Time until) const;
  // Its latest repair within the window, or when it came new in another's place.
  Time clean_since(const CardId& card) const;
  // When it was repaired or taken out, if that was after the window.
  Time repaired_later(const CardId& card) const;
};

}  // namespace gpuidx::suspects
