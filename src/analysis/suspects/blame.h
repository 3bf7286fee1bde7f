#pragma once

#include <vector>

#include "analysis/suspects/topology.h"

namespace gpuidx::suspects {

// What a failed run's hints and alarms say of one of the units that it ran on.
struct Clue {
  bool is_hinted_at = false;  // by half of its failed steps or more
  bool is_alarmed = false;
  // How much likelier they are if the unit killed the run than if the run failed by itself. On a
  // healthy unit that averages 1, so a payoff may be multiplied by it and the bet stays fair.
  float weight = 1;
};

// Learns from the whole cluster where hints point and how often alarms come, on healthy cards.
class Blame {
 public:
  explicit Blame(const Topology& topology);

  Clue on(const Unit& unit, uint32_t failed_trial) const;

 private:
  float hint_weight(const Trial& trial, const Slot& slot, float share) const;

  const Topology& topology_;
  std::vector<float> rank_zero_habit_;  // by user: the share of failures that are rank 0's alone
  std::vector<float> alarm_chance_;     // by node: for a card of a failed run on the other nodes
};

}  // namespace gpuidx::suspects
