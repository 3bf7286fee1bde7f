#pragma once

// Which physical card was behind each GPU, and when. Every command asks this one history.

#include <map>
#include <string>
#include <vector>

#include "record/card.h"
#include "record/census.h"
#include "record/health.h"

namespace gpuidx::health {

struct Records {
  std::vector<Card> cards = {};
  std::vector<HealthEvent> events = {};
  std::vector<CollectorReport> collectors = {};
  std::vector<Capacity> capacities = {};
};

struct Life;

// One card's time behind one GPU.
struct Stay {
  Card card;       // the latest that was known of it there; `since` is when it came
  Time until = 0;  // 0 while it is there
  // It ended only because the card got another IDX. If this one is used again and the collector
  // reports no change, the card has got it back.
  bool was_renumbered = false;
  std::vector<Card> records = {};  // those that are more than a note of a repair, by time
  std::vector<HealthEvent> events = {};
  std::vector<Time> repairs = {};
  const Life* life = nullptr;
};

// One card, wherever it has been. One without a name has a single stay: its slot stands for it.
struct Life {
  Card card;  // the latest that is known of what it is; its stays say where
  std::vector<const Stay*> stays = {};   // by their start
  std::vector<HealthEvent> events = {};  // by time

  // The latest repair up to `until`; 0 if there was none.
  Time repaired(Time until = kEndOfTime) const;
};

// From each time on, whose stay a GPU's runs belong to; null where no card is known.
using Tenants = std::map<Time, const Stay*>;

class CardHistory {
 public:
  // Events and collectors' reports show where a card was, as card records do.
  explicit CardHistory(const Records& records = {});
  // It points into itself, so it cannot be copied.
  CardHistory(CardHistory&&) = default;
  CardHistory& operator=(CardHistory&&) = default;

  const std::vector<Life>& lives() const { return lives_; }
  const std::vector<Stay>& stays() const { return stays_; }  // by their start

  // Never empty. The first card that was seen in a slot is taken to have been there before, unless
  // it came from another, or has left without a card record.
  const Tenants& tenants(const std::string& cluster, const Gpu& gpu) const;
  const Stay* stay_at(const std::string& cluster, const Gpu& gpu, Time time) const;

  // What had been recorded by then of the card behind the GPU; null if nothing.
  const Card* at(const std::string& cluster, const Gpu& gpu, Time time) const;

 private:
  void gather_lives();

  std::vector<Stay> stays_;
  std::vector<Life> lives_;
  std::map<std::pair<std::string, Gpu>, Tenants> tenants_;
};

// The stay itself if it goes on, or else the latest of the same card: in `cluster`, if one is
// named.
const Stay& latest_stay(const Stay& stay, const std::string& cluster = "");

inline bool is_same_node(const Card& a, const Card& b) {
  return a.cluster == b.cluster && a.gpu.node == b.gpu.node;
}

// The UUID, or else the serial number; empty for a card that cannot be followed.
inline const std::string& name_of(const Card& card) {
  return card.uuid.empty() ? card.serial : card.uuid;
}

// When to ask which card a run had. A collector records a new card a little after the node is
// back, by when a job may be on it, and no card changes during a run.
inline Time middle_of(Time start, Time end) { return start + (end - start) / 2; }

}  // namespace gpuidx::health
