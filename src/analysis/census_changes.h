#pragma once

#include <string>
#include <vector>

#include "record/census.h"

namespace gpuidx {

// An unchanged holder is written again after this long, so that its @seen shows a live census.
constexpr Time kHolderRenewal = kHour;

// Each takes what the store holds of one cluster and what was seen at `time`, and gives what is to
// be written.

// Every node is stated anew in each UTC month, so that old months can be deleted.
std::vector<Capacity> capacity_changes(const std::vector<Capacity>& stored,
                                       const std::vector<Capacity>& seen, Time time);

std::vector<Holder> holder_changes(const std::vector<Holder>& stored,
                                   const std::vector<Holder>& seen, Time time);

CensusSeries continued_series(const std::vector<CensusSeries>& stored, const std::string& cluster,
                              Time time, Time max_gap);

}  // namespace gpuidx
