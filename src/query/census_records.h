#pragma once

#include <vector>

#include "cluster/live.h"
#include "record/census.h"

namespace gpuidx {

// What `census` would write of the present, were nothing stored.
std::vector<Capacity> capacity_of(const LiveCluster& live);
std::vector<Holder> holders_of(const LiveCluster& live);

}  // namespace gpuidx
