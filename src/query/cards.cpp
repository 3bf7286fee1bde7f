#include "query/cards.h"

namespace gpuidx {

CardHistory::CardHistory(const std::vector<Card>& cards) {
  for (const Card& card : cards) {
    // A note of a repair does not say which card is there, and the collector reports only changes.
    if (card.source == "manual" && card.uuid.empty()) continue;
    cards_[{card.cluster, card.gpu}][card.since] = card;
  }
}

const Card* CardHistory::at(const std::string& cluster, const Gpu& gpu, Time time) const {
  const auto history = cards_.find({cluster, gpu});
  if (history == cards_.end()) return nullptr;
  const auto later = history->second.upper_bound(time);
  return later == history->second.begin() ? nullptr : &std::prev(later)->second;
}

}  // namespace gpuidx
