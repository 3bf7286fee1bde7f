#pragma once

#include "analysis/health/advice.h"
#include "analysis/health/card_history.h"

namespace gpuidx::health {

// How a card stands, or a node of whose cards nothing is heard.
struct Standing {
  Card card;  // of a node, only the cluster and the node's name
  bool is_node = false;
  Action action = Action::kNone;
  std::string cause = {};
  Time time = 0;                           // of the cause; for a node, when it was last heard
  std::vector<HealthEvent> problems = {};  // the most pressing first
  bool is_unheard = false;                 // a card on such a node

  bool is_sick() const { return action != Action::kNone && action != Action::kUnknown; }
  std::string label() const { return is_node ? card.gpu.node : card.gpu.label(); }
};

// Of a node that the records do not name.
Standing unheard_node(const std::string& node);

// One for each card that is in place and each silent node, the most pressing first.
std::vector<Standing> assess(const Records& records, Time current);

}  // namespace gpuidx::health
