#include "analysis/capacity_history.h"

#include <tuple>

namespace gpuidx {

std::vector<Capacity> capacity_changes(const std::vector<Capacity>& stored,
                                       const std::vector<Capacity>& seen, Time time) {
  auto latest = latest_capacities(stored);
  std::vector<Capacity> changes;
  for (const Capacity& node : seen) {
    const Capacity* known = latest[{node.cluster, node.node}];
    if (known == nullptr || known->is_down != node.is_down || known->gpus != node.gpus ||
        known->leaked != node.leaked || utc_month(known->since, '-') != utc_month(time, '-')) {
      changes.push_back(node);
    }
    latest.erase({node.cluster, node.node});
  }
  for (const auto& [node, gone] : latest) {
    if (!gone->gpus.empty()) changes.push_back({gone->cluster, gone->node, time, false, {}});
  }
  return changes;
}

std::vector<Holder> holder_changes(const std::vector<Holder>& stored,
                                   const std::vector<Holder>& seen, Time time) {
  const auto facts = [](const Holder& holder) {
    return std::tie(holder.status, holder.type, holder.jobids, holder.usernames);
  };
  std::map<Gpu, const Holder*> latest;
  for (const Holder& record : stored) latest[record.gpu] = &record;
  std::vector<Holder> changes;
  for (const Holder& holder : seen) {
    const Holder* known = latest[holder.gpu];
    if (known == nullptr || facts(*known) != facts(holder) ||
        time - known->seen >= kHolderRenewal) {
      changes.push_back(holder);
    }
    latest.erase(holder.gpu);
  }
  for (const auto& [gpu, gone] : latest) {
    if (gone->status != "removed")
      changes.push_back({gone->cluster, gpu, time, "removed", "", {}, {}});
  }
  return changes;
}

CensusSeries continued_series(const std::vector<CensusSeries>& stored, const std::string& cluster,
                              Time time, Time max_gap) {
  for (const CensusSeries& series : stored) {
    if (series.since <= time && time - series.seen <= max_gap) {
      return {cluster, series.since, std::max(time, series.seen), max_gap};
    }
  }
  return {cluster, time, time, max_gap};
}

}  // namespace gpuidx
