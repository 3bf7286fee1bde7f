#pragma once

#include <vector>

#include "analysis/suspects/candidate_search.h"

namespace gpuidx::suspects {

// Changes to kOutage the verdict of each lead whose trouble was not its own: other nodes had it at
// the same time, nothing else ran that could show that they did not, or it was a brief lapse.
void recognise_outages(const Topology& topology, const Evidence& evidence,
                       std::vector<Lead>& leads);

}  // namespace gpuidx::suspects
