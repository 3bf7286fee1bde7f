#pragma once

#include <vector>

#include "cluster/live.h"
#include "record/census.h"
#include "store/reader.h"

namespace gpuidx::cli {

// What `census` has written so far; of all clusters if none is named.
std::vector<Capacity> read_capacity(Reader& store, const NameSet& clusters);
std::vector<CensusSeries> read_census_series(Reader& store, const NameSet& clusters);
std::vector<Holder> read_holders(Reader& store, const NameSet& clusters);

// What it would write of the present, were nothing stored.
std::vector<Capacity> capacity_of(const LiveCluster& live);
std::vector<Holder> holders_of(const LiveCluster& live);

}  // namespace gpuidx::cli
