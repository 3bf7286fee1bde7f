#pragma once

#include <cstddef>
#include <vector>

namespace gpuidx::suspects {

// Evidence is a bet against "this unit is healthy". A run pays 1/p if it fails where that had the
// chance p, 0 if it does not, and 1 if it is left out. Staking the share q on it multiplies the
// capital by 1 + q (payoff - 1), which is the likelihood ratio of a fault that kills that share of
// runs. On a healthy unit every such bet is fair, so the capital, averaged over strengths, onsets
// and ends, reaches x with a chance of at most 1/x. All results here are its natural logarithm.
using Payoffs = std::vector<float>;

// With `is_rare`, weaker faults are tried too.
double evidence_over_all_episodes(const Payoffs& payoffs, bool is_rare);

// For a fault that lasts through all of them.
double evidence_throughout(const Payoffs& payoffs, bool is_rare);

struct Episode {
  size_t first = 0;
  size_t last = 0;         // one past
  bool has_ended = false;  // the runs after it speak against the fault
};

// The likeliest one. It starts and ends with a failure; it is empty if no bet gained.
Episode worst_episode(const Payoffs& payoffs, bool is_rare);

}  // namespace gpuidx::suspects
