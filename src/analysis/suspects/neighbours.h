#pragma once

#include "analysis/suspects/scan.h"
#include "analysis/suspects/topology.h"

namespace gpuidx::suspects {

// Leaves out of a unit's payoffs each failure around which the runs next to the unit mostly failed
// too: those on the node's other cards, or on the nodes to one side of it.
void leave_out_shared_failures(const Topology& topology, const Unit& unit, Payoffs& payoffs);

}  // namespace gpuidx::suspects
