#include "analysis/suspects/neighbours.h"

#include <algorithm>

namespace gpuidx::suspects {
namespace {

constexpr int kNodesToASide = 2;
constexpr ptrdiff_t kNearestOutcomes = 4;  // before a moment, and as many after it
constexpr Time kNear = 6 * kHour;
constexpr double kMostly = 0.75;

// When a run failed, or when one that passed started; and whether it failed.
using Outcomes = std::vector<std::pair<Time, bool>>;

Outcomes outcomes_beside(const Topology& topology, const Lead& lead, int side) {
  std::vector<uint32_t> own = topology.units[lead.unit].trials;
  std::sort(own.begin(), own.end());
  Outcomes outcomes;
  uint32_t node = lead.node;
  for (int step = 0; step < (side == 0 ? 1 : kNodesToASide); ++step) {
    if ((node += side) >= topology.nodes.size()) break;
    for (const uint32_t number : topology.units[topology.nodes[node].whole].trials) {
      if (std::binary_search(own.begin(), own.end(), number)) continue;
      const Trial& trial = topology.history.trials[number];
      outcomes.emplace_back(trial.failed ? trial.end : trial.start, trial.failed);
    }
  }
  std::sort(outcomes.begin(), outcomes.end());
  return outcomes;
}

bool mostly_failed_around(Time time, const Outcomes& outcomes) {
  const auto next = std::lower_bound(outcomes.begin(), outcomes.end(), std::pair(time, false));
  const auto last = next + std::min(kNearestOutcomes, outcomes.end() - next);
  int runs = 1;  // an imagined pass, so that it takes four failures
  int failures = 0;
  for (auto at = next - std::min(kNearestOutcomes, next - outcomes.begin()); at != last; ++at) {
    if (std::abs(at->first - time) > kNear) continue;
    ++runs;
    failures += at->second;
  }
  return failures > kMostly * runs;
}

}  // namespace

void leave_out_shared_failures(const Topology& topology, const Lead& lead, Payoffs& payoffs) {
  for (const int side : {-1, 0, 1}) {
    const Outcomes outcomes = outcomes_beside(topology, lead, side);
    for (size_t i = 0; i < payoffs.size(); ++i) {
      const Time end = topology.history.trials[topology.units[lead.unit].trials[i]].end;
      if (payoffs[i] > 1 && mostly_failed_around(end, outcomes)) payoffs[i] = 1;
    }
  }
}

}  // namespace gpuidx::suspects
