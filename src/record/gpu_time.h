#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/utc.h"

namespace gpuidx {

// A row of the table in dimensions.cpp. These are its first rows; the others need no name in code.
enum class Dimension {
  kCluster,
  kUser,
  kAccount,
  kPartition,
  kQos,
  kState,
  kType,
  kNode,
  kGpu,
  kParent
};

// How GPU time is to be summed.
struct Grouping {
  std::set<Dimension> by;  // kGpu implies kNode, and both imply kCluster
  // Ascending, two or more. Time is clipped to the first and last, and split at those between.
  std::vector<Time> edges;
};

// One group in one period. What is outside the grouping is empty.
struct GpuGroup {
  std::string cluster;
  std::string type;
  std::string node;
  std::optional<uint32_t> gpu_index;
  std::map<Dimension, std::string> of_job;  // the user, the account and so on
  size_t period = 0;                        // from edges[period] to edges[period + 1]

  std::string name(Dimension dimension) const;
  void set_name(Dimension dimension, std::string name);  // of any but kGpu
};

struct GpuSeconds {
  double gpu_seconds = 0;        // shares are weighted
  double shared_seconds = 0;     // the part of it held through shards or MPS
  double unindexed_seconds = 0;  // the part of it on GPUs whose indices are unknown
  double used_seconds = 0;       // the parts of it measured at work and at rest
  double unused_seconds = 0;

  void add(const GpuSeconds& other);
};

// Several sums for the same group add up.
struct GpuTime : GpuGroup, GpuSeconds {};

}  // namespace gpuidx
