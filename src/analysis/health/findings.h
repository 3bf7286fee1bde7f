#pragma once

#include "analysis/health/advice.h"
#include "analysis/health/card_history.h"

namespace gpuidx::health {

// A time out of service that has not ended.
struct Outage {
  Time since = 0;
  std::string reason = {};
  bool is_of_node = false;
  bool is_waiting = false;  // for the card's present job to end, while its node takes no other
};

// How a card stands, or a whole node.
struct Standing {
  Card card;  // of a node, the cluster and the node's name, and the card that has vanished from it
  bool is_node = false;
  Action action = Action::kNone;
  std::string cause = {};
  Time time = 0;  // of the cause; for a silent node, when it was last heard
  std::vector<HealthEvent> problems = {};  // the most pressing first
  bool is_unheard = false;                 // a silent node, or a card on one
  bool is_suspect = false;
  std::optional<Outage> outage = {};
  Strings jobs = {};  // that are on it now, if it is sick

  bool is_sick() const { return action != Action::kNone && action != Action::kUnknown; }
  // Nothing is asked of what is out of service already.
  Action open_action() const { return outage ? Action::kNone : action; }
  bool must_leave() const { return open_action() >= Action::kDrain; }
  // Whether its node must leave service with it.
  bool needs_node() const;
  std::string label() const { return is_node ? card.gpu.node : card.gpu.label(); }

  void add_cause(Action needed, const std::string& text, Time since);
};

// Of a node that the records do not name.
Standing unheard_node(const std::string& node);

void sort_by_urgency(std::vector<Standing>& standings);

// One for each card that is in place or has vanished, and each silent node, the most pressing
// first.
std::vector<Standing> assess(const Records& records, Time current);

}  // namespace gpuidx::health
