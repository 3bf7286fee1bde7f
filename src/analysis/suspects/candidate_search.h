#pragma once

#include <vector>

#include "analysis/suspects/evidence.h"
#include "analysis/suspects/finding.h"

namespace gpuidx::suspects {

// A unit with an excess of failures.
struct Lead {
  uint32_t unit = 0;
  uint32_t node = 0;  // where the unit was at the height of it
  Verdict verdict = Verdict::kWeak;
  Score score;
  Episode episode;
  Window failing;                 // from the end of its first failure to that of its last
  Window core;                    // the same without stragglers, which may be chance
  Window middle;                  // of the middle half of its failures
  bool spares_siblings = false;   // the node's other cards were shown to be well meanwhile
  std::vector<uint32_t> telling;  // failed trials, the most surprising first
  std::vector<uint32_t> rivals;   // units
  std::vector<uint32_t> fellows;  // nodes
};

constexpr double kThinnestTail = 0.2;

struct Leads {
  std::vector<Lead> leads;
  // Healthy units reach odds of x with a chance of c/x. That c is at most 1 is certain; this is c
  // as the units that are left over show it, but no less than kThinnestTail.
  double tail = 1;
};

// The natural logarithm of the number of hypotheses: what the search over the cluster costs.
double cost_of_search(const Topology& topology);

// Takes the best supported unit, leaves out the runs that it explains, and scores the rest again.
// A lead with less evidence than `bar` is at most weak.
Leads follow_leads(const Topology& topology, const Evidence& evidence, double bar);

// Changes to kOutage the verdict of each lead whose trouble was not its own: other nodes had it at
// the same time, nothing else ran that could show that they did not, or it was a brief lapse.
void recognise_outages(const Topology& topology, const Evidence& evidence,
                       std::vector<Lead>& leads);

}  // namespace gpuidx::suspects
