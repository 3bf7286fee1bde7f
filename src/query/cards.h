#pragma once

#include "query/health_records.h"

namespace gpuidx {

struct CardHistory : health::CardHistory {
  CardHistory() = default;
  explicit CardHistory(const std::vector<Card>& cards) : health::CardHistory({cards}) {}
  CardHistory(Reader& store, const NameSet& clusters)
      : CardHistory(read_all(store, Kind::kCard, clusters, card_from_json)) {}
};

}  // namespace gpuidx
