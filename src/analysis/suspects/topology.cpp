#include "analysis/suspects/topology.h"

#include <algorithm>
#include <numeric>

namespace gpuidx::suspects {

Time Repairs::of(const Gpu& gpu) const {
  const auto node = nodes.find(gpu.node);
  Time latest = node == nodes.end() ? 0 : node->second;
  // Any card's repair may have been what mended the runs without indices.
  const Gpu first{gpu.node, gpu.index == kUnknownIndex ? 0 : gpu.index};
  for (auto card = gpus.lower_bound(first); card != gpus.end() && !(gpu < card->first); ++card) {
    latest = std::max(latest, card->second);
  }
  return latest;
}

Topology::Topology(const History& history, const Repairs& repairs)
    : history(history), is_present(history.trials.size(), true) {
  const Strings& names = history.nodes.texts();
  std::vector<Indices> indices(names.size());
  for (const Slot& slot : history.held) {
    Indices& known = indices[slot.node];
    const auto at = std::lower_bound(known.begin(), known.end(), slot.index);
    if (at == known.end() || *at != slot.index) known.insert(at, slot.index);
  }
  std::vector<uint32_t> order(names.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](uint32_t a, uint32_t b) { return natural_less(names[a], names[b]); });
  node_rank_.resize(names.size());
  for (const uint32_t node : order) {
    node_rank_[node] = nodes.size();
    add_node(names[node], indices[node], repairs);
  }

  std::vector<std::pair<Time, uint32_t>> by_start;
  by_start.reserve(history.trials.size());
  for (const Trial& trial : history.trials) by_start.emplace_back(trial.start, by_start.size());
  std::stable_sort(by_start.begin(), by_start.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<uint32_t> touched;
  for (const auto& [start, trial] : by_start) {
    units_of(trial, touched);
    for (const uint32_t unit : touched) units[unit].trials.push_back(trial);
  }
}

void Topology::add_node(const std::string& name, const Indices& indices, const Repairs& repairs) {
  const auto add_units = [&](std::optional<uint32_t> index) {
    for (const bool is_former : {false, true}) {
      units.push_back({static_cast<uint32_t>(nodes.size()), index, is_former, {}});
    }
    return static_cast<uint32_t>(units.size() - 2);
  };
  Node node{name, {}, static_cast<uint32_t>(indices.size()), add_units(std::nullopt), kEndOfTime};
  std::vector<Place>& places = places_.emplace_back();
  for (const uint32_t index : indices) {
    const Place& place =
        places.emplace_back(Place{index, add_units(index), repairs.of({name, index})});
    node.cards.insert(node.cards.end(), {place.unit, place.unit + 1});
    node.repaired = std::min(node.repaired, place.repaired);
  }
  nodes.push_back(std::move(node));
}

void Topology::units_of(uint32_t trial, std::vector<uint32_t>& result) const {
  const Trial& run = history.trials[trial];
  result.clear();
  uint32_t previous = UINT32_MAX;
  for (uint32_t i = run.first_gpu; i < run.first_gpu + run.gpu_count; ++i) {
    const Slot& slot = history.held[i];
    const uint32_t node = node_of(slot);
    if (node != previous) result.push_back(nodes[node].whole + (run.start < nodes[node].repaired));
    previous = node;
    const auto place = std::partition_point(places_[node].begin(), places_[node].end(),
                                            [&](const Place& p) { return p.index < slot.index; });
    result.push_back(place->unit + (run.start < place->repaired));
  }
  // Holds may name a node, or with shards a card, more than once.
  if (std::adjacent_find(result.begin(), result.end(), std::greater_equal<>()) == result.end()) {
    return;
  }
  std::sort(result.begin(), result.end());
  result.erase(std::unique(result.begin(), result.end()), result.end());
}

void Topology::remove_trials(const std::vector<bool>& removed) {
  for (Unit& unit : units) {
    const auto is_removed = [&](uint32_t trial) { return removed[trial]; };
    unit.trials.erase(std::remove_if(unit.trials.begin(), unit.trials.end(), is_removed),
                      unit.trials.end());
  }
  for (size_t trial = 0; trial < removed.size(); ++trial) {
    if (removed[trial]) is_present[trial] = false;
  }
}

std::string Topology::label(const Unit& unit) const {
  const std::string& node = nodes[unit.node].name;
  return unit.is_card() ? Gpu{node, *unit.index}.label() : node;
}

}  // namespace gpuidx::suspects
