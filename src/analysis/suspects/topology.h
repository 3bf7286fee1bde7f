#pragma once

#include <optional>
#include <set>
#include <vector>

#include "analysis/suspects/history.h"

namespace gpuidx::suspects {

// Something that could be at fault: a card or a whole node. What stood there before a repair is a
// unit of its own, so that its failures are not laid on the cards that shared its jobs.
struct Unit {
  uint32_t node = 0;              // in Topology::nodes; for a card, where it is now
  std::optional<uint32_t> index;  // absent for the whole node
  bool is_former = false;
  const health::Life* life = nullptr;
  bool has_moved = false;             // it had runs on another node
  std::vector<uint32_t> trials = {};  // by start

  // Runs without indices make a unit that is judged as a card is, and is told of as their node.
  bool is_card() const { return index && *index != kUnknownIndex; }
};

struct Node {
  std::string name;
  std::set<uint32_t> cards;  // present and former units, also of cards that have left it
  uint32_t gpu_count = 0;
  uint32_t whole = 0;  // its unit; the former one follows
  Time repaired = 0;   // when the last of its cards had been
};

// Which trials ran where. Nodes and units are in natural order.
class Topology {
 public:
  // `history` must be sorted, and outlive this.
  Topology(const History& history, const Tenancy& tenancy);

  // The units that the trial ran on, each once, ascending.
  void units_of(uint32_t trial, std::vector<uint32_t>& result) const;

  const Trial& trial_at(uint32_t unit, size_t position) const {
    return history.trials[units[unit].trials[position]];
  }

  // These must include any that were removed before.
  void remove_trials(const std::vector<bool>& removed);

  // Whether it is a hypothesis of its own. A node with one GPU is the same as that GPU.
  bool is_candidate(const Unit& unit) const {
    return !unit.trials.empty() && (unit.index || nodes[unit.node].gpu_count > 1);
  }

  uint32_t node_of(const Slot& slot) const { return node_rank_[slot.node]; }
  // Whether one of a trial's slots is the unit or a part of it.
  bool is_in(const Unit& unit, const Slot& slot) const {
    return unit.index ? &units[card_of(slot)] == &unit : node_of(slot) == unit.node;
  }
  // Where the unit was during one of its trials.
  uint32_t node_under(const Unit& unit, uint32_t trial) const;
  // The runs that started on the unit within the window, and passed.
  size_t passes(uint32_t unit, const Window& starts) const;

  const History& history;
  std::vector<Node> nodes;
  std::vector<Unit> units;
  std::vector<bool> is_removed;  // by trial

 private:
  struct Place;

  std::vector<std::vector<Place>> lay_out(const Tenancy& tenancy);
  uint32_t card_of(const Slot& slot) const { return card_units_[&slot - history.held.data()]; }

  std::vector<uint32_t> node_rank_;
  std::vector<uint32_t> card_units_;  // for each of History::held
};

}  // namespace gpuidx::suspects
