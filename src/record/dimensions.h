#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>
#include "base/utc.h"
#include "record/run.h"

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

// A key of --by.
struct GroupKey {
  const char* name;
  const char* title;
  const char* json_key;
  const char* if_none;                          // what people see where a group has no name
  std::string (*of_run)(const Run&) = nullptr;  // null for a key of single GPUs or of time
  bool is_in_gpu_documents = false;     // under json_key, so that a search server can sum by it
  const char* calendar_form = nullptr;  // strftime's; a period ends where this text changes

  Dimension dimension() const;
};

const GroupKey& key_of(Dimension dimension);

// Which keys a command takes: all, or those that have one value for a whole run.
enum class KeysOf { kGpuTime, kRuns };

// "cluster, user, account", for the help.
const char* group_key_names(KeysOf which);

// Each key once, by its name, its plural or its JSON key. Throws Error for any other item.
std::vector<const GroupKey*> parse_group_keys(const Strings& items, KeysOf which);

// The dimensions with those that they imply.
std::set<Dimension> with_implied(std::set<Dimension> by);

}  // namespace gpuidx
