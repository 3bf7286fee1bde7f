#pragma once

#include <map>
#include <vector>

#include "record/card.h"
#include "store/reader.h"

namespace gpuidx {

// Which physical card stood behind each GPU, and when.
class CardHistory {
 public:
  CardHistory() = default;
  explicit CardHistory(const std::vector<Card>& cards);
  CardHistory(Reader& store, const NameSet& clusters)
      : CardHistory(read_all(store, Kind::kCard, clusters, card_from_json)) {}

  // The latest one recorded by then; null if there is none.
  const Card* at(const std::string& cluster, const Gpu& gpu, Time time) const;

 private:
  std::map<std::pair<std::string, Gpu>, std::map<Time, Card>> cards_;
};

}  // namespace gpuidx
