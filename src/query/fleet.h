#pragma once

// How the cards stand now. Every command that gives a verdict on one takes it from here.

#include "analysis/health/findings.h"
#include "query/runs.h"
#include "query/suspect_search.h"
#include "record/action.h"

namespace gpuidx {

struct FleetQuestion {
  NameSet clusters = {};
  NameSet nodes = {};
  // Without slurmctld's word, nothing counts as out of service.
  const std::optional<LiveCluster>& live;
  const std::vector<Suspicion>& suspects;
  const health::Records* history = nullptr;  // of those nodes, if it has been read already
};

// slurmctld's word, where it has a part in the answer. Warns if it is not given.
std::optional<LiveCluster> ask_for_service(const SiteConfig& site, Reader& store,
                                           const NameSet& clusters);

// From events, statistics and service; the most pressing first.
std::vector<health::Standing> look_at_fleet(Reader& store, const FleetQuestion& question);

// That of a card, or without an index of its node. Null if there is none.
const health::Standing* find_standing(const std::vector<health::Standing>& standings,
                                      const std::string& cluster, const std::string& node,
                                      std::optional<uint32_t> index);

// What `drain` and `resume` have done in the filter's window, by time.
std::vector<Action> read_service_actions(Reader& store, RecordFilter filter);

// The drains among them that no `resume` has followed.
std::vector<Action> open_drains(const std::vector<Action>& actions);

}  // namespace gpuidx
