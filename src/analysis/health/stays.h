#pragma once

#include <vector>

#include "record/card.h"
#include "record/census.h"
#include "record/health.h"

namespace gpuidx::health {

struct Records {
  std::vector<Card> cards;
  std::vector<HealthEvent> events;
  std::vector<CollectorReport> collectors;
  std::vector<Capacity> capacities;
};

// One card's time behind one GPU.
struct Stay {
  Card card;                             // the latest that is known of it; `since` is when it came
  Time until = 0;                        // 0 while it is there
  std::vector<HealthEvent> events = {};  // by time
  std::vector<Time> repairs = {};

  bool covers(Time time) const { return time >= card.since && (until == 0 || time < until); }
};

// By their start. Events and collectors' reports show where a card was, as card records do.
std::vector<Stay> find_stays(const Records& records);

// Takes over what `seen` tells of the same card, but for its GPU and time.
void learn(Card& known, const Card& seen);

// The UUID, or else the serial number; empty for a card that cannot be followed.
inline const std::string& name_of(const Card& card) {
  return card.uuid.empty() ? card.serial : card.uuid;
}

}  // namespace gpuidx::health
