#pragma once

#include <vector>

#include "analysis/suspects/candidate_search.h"

namespace gpuidx::suspects {

// Works out when a lead's trouble was, and on which of the units that share its runs.
class FaultAttribution {
 public:
  // `explained` may change between calls: those trials are left out.
  FaultAttribution(const Topology& topology, const Evidence& evidence,
                   const std::vector<bool>& explained)
      : topology_(topology), evidence_(evidence), explained_(explained) {}

  // Its episode is empty if nothing speaks against the unit.
  Lead open(uint32_t unit) const;

  uint32_t whole_node_of(const Lead& lead) const;

  // Decides between one card, two cards and their whole node, on the node's runs at that time.
  void place(Lead& lead) const;

  // Stays where the other unit's own worst episode is about something else.
  void move(Lead& lead, uint32_t unit, double least_evidence) const;

  // The units of the same kind that shared most of its failures.
  std::vector<uint32_t> companions(const Lead& lead) const;

  // By how much the other unit explains the lead's time worse. The runs that they shared count
  // the same for both, so that only their clues, and the runs on one of them, decide.
  double lag_of(uint32_t other, const Lead& lead) const;

  // Scores differ a little even where runs do not, so the top one need not be the best.
  void prefer_companion(Lead& lead) const;

 private:
  const Topology& topology_;
  const Evidence& evidence_;
  const std::vector<bool>& explained_;
};

}  // namespace gpuidx::suspects
