#pragma once

#include "analysis/suspects/candidate_search.h"

namespace gpuidx::suspects {

// Leaves out of a lead's payoffs each failure around which the runs next to its unit mostly failed
// too: those on the node's other cards, or on the nodes to one side of it.
void leave_out_shared_failures(const Topology& topology, const Lead& lead, Payoffs& payoffs);

}  // namespace gpuidx::suspects
