#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/utc.h"

namespace gpuidx {

enum class Dimension {
  kCluster,
  kUser,
  kAccount,
  kPartition,
  kQos,
  kState,
  kType,
  kNode,
  kGroup,
  kWcKey,
  kParent,
  kGpu
};

// How GPU time is to be summed.
struct Grouping {
  std::set<Dimension> by;  // kGpu implies kNode, and both imply kCluster
  // Ascending, two or more. Time is clipped to the first and last, and split at those between.
  std::vector<Time> edges;
};

// The GPU time of one group in one period. Members outside the grouping are empty. Several sums
// for the same group add up.
struct GpuTime {
  std::string cluster;
  std::string user;
  std::string account;
  std::string partition;
  std::string qos;
  std::string state;
  std::string type;
  std::string node;
  std::string group;
  std::string wckey;
  std::string parent;  // of the account
  std::optional<uint32_t> gpu_index;
  size_t period = 0;  // from edges[period] to edges[period + 1]

  double gpu_seconds = 0;        // shares are weighted
  double shared_seconds = 0;     // the part of it held through shards or MPS
  double unindexed_seconds = 0;  // the part of it on GPUs whose indices are unknown
};

}  // namespace gpuidx
