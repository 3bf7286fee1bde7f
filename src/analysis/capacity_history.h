#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "record/census.h"

namespace gpuidx {

// What GPUs each cluster had when, and for which times a census vouches for that. At other times
// a cluster is assumed to be as it was last seen, or before that as it was first seen.
class CapacityHistory {
 public:
  CapacityHistory() = default;
  // A series that is not overdue at `current` covers the time up to it.
  CapacityHistory(std::vector<Capacity> records, const std::vector<CensusSeries>& series,
                  Time current);

  bool knows(const std::string& cluster) const { return coverage_.count(cluster) != 0; }
  bool empty() const { return coverage_.empty(); }

  // The seconds of the window that a census of the cluster covers.
  Time covered(const std::string& cluster, Window window) const;

  // The times inside the window at which some cluster's coverage begins or ends.
  std::vector<Time> coverage_edges(Window window) const;

  // Each record with the time, up to `current`, for which it stands.
  void for_each_span(const std::function<void(const Capacity&, Window)>& visit) const;

  // The card is down for as long as this run of `gpuidx drain` holds it.
  void add_drain(const Run& run);
  struct Drain {
    uint32_t index;
    std::string type;
    Window span;
  };
  const std::vector<Drain>& drains_on(const Capacity& node) const;

 private:
  std::map<std::pair<std::string, std::string>, std::vector<Drain>> drains_;  // by cluster and node
  std::vector<Capacity> records_;                        // by cluster, node and time
  std::map<std::string, Time> first_seen_;               // by cluster
  std::map<std::string, std::vector<Window>> coverage_;  // by cluster; ascending and apart
  Time current_ = 0;
};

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
