#pragma once

#include <map>
#include <optional>
#include <vector>

#include "analysis/suspects/history.h"

namespace gpuidx::suspects {

// When cards were last repaired or replaced.
struct Repairs {
  std::map<Gpu, Time> gpus;
  std::map<std::string, Time> nodes;  // all of the node's cards

  Time of(const Gpu& gpu) const;
};

// Something that could be at fault: a card or a whole node. What stood there before a repair is a
// unit of its own, so that its failures are not laid on the cards that shared its jobs.
struct Unit {
  uint32_t node = 0;              // in Topology::nodes
  std::optional<uint32_t> index;  // absent for the whole node
  bool is_former = false;
  std::vector<uint32_t> trials;  // by start

  // Runs without indices make a unit that is judged as a card is, and is told of as their node.
  bool is_card() const { return index && *index != kUnknownIndex; }
};

struct Node {
  std::string name;
  std::vector<uint32_t> cards;  // present and former units
  uint32_t gpu_count = 0;
  uint32_t whole = 0;  // its unit; the former one follows
  Time repaired = 0;   // when the last of its cards had been
};

// Which trials ran where. Nodes and units are in natural order.
class Topology {
 public:
  // `history` must be sorted, and outlive this.
  Topology(const History& history, const Repairs& repairs);

  // The units that the trial ran on, each once, ascending: the first is a node.
  void units_of(uint32_t trial, std::vector<uint32_t>& result) const;

  void remove_trials(const std::vector<bool>& removed);

  // Whether it is a hypothesis of its own. A node with one GPU is the same as that GPU.
  bool is_candidate(const Unit& unit) const {
    return !unit.trials.empty() && (unit.index || nodes[unit.node].gpu_count > 1);
  }

  uint32_t node_of(const Slot& slot) const { return node_rank_[slot.node]; }
  std::string label(const Unit& unit) const;

  const History& history;
  std::vector<Node> nodes;
  std::vector<Unit> units;
  std::vector<bool> is_present;  // by trial: not removed

 private:
  struct Place {
    uint32_t index;
    uint32_t unit;  // the former one follows
    Time repaired;
  };

  void add_node(const std::string& name, const Indices& indices, const Repairs& repairs);

  std::vector<uint32_t> node_rank_;
  std::vector<std::vector<Place>> places_;  // by node, ascending
};

}  // namespace gpuidx::suspects
