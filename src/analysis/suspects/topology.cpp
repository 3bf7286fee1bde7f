#include "analysis/suspects/topology.h"

#include <algorithm>
#include <map>

namespace gpuidx::suspects {

struct Topology::Place {
  uint32_t index;
  std::vector<Tenant> tenants;
  std::vector<uint32_t> units = {};  // the present one of each tenant

  uint32_t unit_of(const Trial& trial) const {
    size_t at = tenants.size() - 1;
    while (at > 0 && tenants[at].from > health::middle_of(trial.start, trial.end)) --at;
    return units[at] + (trial.start < tenants[at].counts_from);
  }
};

Topology::Topology(const History& history, const Tenancy& tenancy)
    : history(history), is_removed(history.trials.size()), card_units_(history.held.size()) {
  const std::vector<std::vector<Place>> places = lay_out(tenancy);
  std::vector<std::pair<Time, uint32_t>> by_start;
  by_start.reserve(history.trials.size());
  for (const Trial& trial : history.trials) by_start.emplace_back(trial.start, by_start.size());
  std::sort(by_start.begin(), by_start.end());
  std::vector<uint32_t> touched;
  for (const auto& [start, number] : by_start) {
    const Trial& trial = history.trials[number];
    for (const Slot& slot : history.slots_of(trial)) {
      const auto place = std::partition_point(places[slot.node].begin(), places[slot.node].end(),
                                              [&](const Place& p) { return p.index < slot.index; });
      const uint32_t unit = card_units_[&slot - history.held.data()] = place->unit_of(trial);
      units[unit].has_moved |= units[unit].node != node_of(slot);
    }
    units_of(number, touched);
    for (const uint32_t unit : touched) units[unit].trials.push_back(number);
  }
}

// Makes the nodes and units, and returns the slots of each of the history's nodes, ascending.
std::vector<std::vector<Topology::Place>> Topology::lay_out(const Tenancy& tenancy) {
  const Strings& names = history.nodes.texts();
  std::vector<std::vector<Place>> places(names.size());
  // A card may have gone to a node that has had no run yet.
  std::map<std::string, std::map<CardId, uint32_t>, decltype(&natural_less)> cards(natural_less);
  for (size_t node = 0; node < names.size(); ++node) {
    cards.try_emplace(names[node]);
    for (const uint32_t index : history.indices[node]) {
      places[node].push_back({index, tenancy.tenants({names[node], index})});
      for (const Tenant& tenant : places[node].back().tenants)
        cards[tenant.card.gpu.node].try_emplace(tenant.card);
    }
  }
  std::map<std::string, uint32_t> ranks;
  for (auto& [name, on_node] : cards) {
    const uint32_t rank = ranks[name] = nodes.size();
    nodes.push_back({name, {}, 0, static_cast<uint32_t>(units.size()), kEndOfTime});
    units.insert(units.end(), {{rank, std::nullopt, false}, {rank, std::nullopt, true}});
    for (auto& [card, unit] : on_node) {
      unit = units.size();
      nodes.back().cards.insert({unit, unit + 1});
      units.insert(units.end(), 2, {rank, card.gpu.index, true, card.life});
    }
  }
  for (size_t number = 0; number < names.size(); ++number) {
    Node& node = nodes[node_rank_.emplace_back(ranks[names[number]])];
    node.gpu_count = places[number].size();
    for (Place& place : places[number]) {
      node.repaired =
          std::min(node.repaired, tenancy.renewed({node.name, place.index}, tenancy.window.to));
      for (const Tenant& tenant : place.tenants) {
        const uint32_t unit = place.units.emplace_back(cards[tenant.card.gpu.node][tenant.card]);
        units[unit].is_former &= tenant.counts_from == kEndOfTime;
        node.cards.insert({unit, unit + 1});
      }
    }
  }
  return places;
}

void Topology::units_of(uint32_t trial, std::vector<uint32_t>& result) const {
  const Trial& run = history.trials[trial];
  result.clear();
  uint32_t previous = UINT32_MAX;
  for (const Slot& slot : history.slots_of(run)) {
    const uint32_t node = node_of(slot);
    if (node != previous) result.push_back(nodes[node].whole + (run.start < nodes[node].repaired));
    previous = node;
    result.push_back(card_of(slot));
  }
  // Holds may name a node, or with shards a card, more than once.
  if (std::adjacent_find(result.begin(), result.end(), std::greater_equal<>()) == result.end()) {
    return;
  }
  std::sort(result.begin(), result.end());
  result.erase(std::unique(result.begin(), result.end()), result.end());
}

uint32_t Topology::node_under(const Unit& unit, uint32_t trial) const {
  if (!unit.has_moved) return unit.node;
  const Slots slots = history.slots_of(history.trials[trial]);
  return node_of(*std::find_if(slots.begin(), slots.end(),
                               [&](const Slot& slot) { return is_in(unit, slot); }));
}

size_t Topology::passes(uint32_t unit, const Window& starts) const {
  return std::count_if(units[unit].trials.begin(), units[unit].trials.end(), [&](uint32_t number) {
    const Trial& trial = history.trials[number];
    return !trial.failed && trial.falls_in(starts);
  });
}

void Topology::remove_trials(const std::vector<bool>& removed) {
  is_removed = removed;
  const auto is_gone = [&](uint32_t trial) { return removed[trial]; };
  for (Unit& unit : units) {
    drop_if(unit.trials, is_gone);
  }
}

}  // namespace gpuidx::suspects
