#include "analysis/capacity_history.h"

#include <tuple>

namespace gpuidx {
namespace {

std::vector<Window> merged_windows(std::vector<Window> windows) {
  std::sort(windows.begin(), windows.end(), [](Window a, Window b) { return a.from < b.from; });
  std::vector<Window> merged;
  for (const Window window : windows) {
    if (!merged.empty() && window.from <= merged.back().to) {
      merged.back().to = std::max(merged.back().to, window.to);
    } else if (window.from < window.to) {
      merged.push_back(window);
    }
  }
  return merged;
}

}  // namespace

CapacityHistory::CapacityHistory(std::vector<Capacity> records,
                                 const std::vector<CensusSeries>& series, Time current)
    : records_(std::move(records)), current_(current) {
  std::sort(records_.begin(), records_.end(), [](const Capacity& a, const Capacity& b) {
    return std::tie(a.cluster, a.node, a.since) < std::tie(b.cluster, b.node, b.since);
  });
  for (const Capacity& record : records_) {
    Time& first = first_seen_.try_emplace(record.cluster, record.since).first->second;
    first = std::min(first, record.since);
    coverage_[record.cluster];
  }
  for (const CensusSeries& each : series) {
    if (!knows(each.cluster)) continue;
    // Old capacity records may have been deleted while the series went on.
    coverage_[each.cluster].push_back({std::max(each.since, first_seen_[each.cluster]),
                                       current - each.seen <= each.max_gap ? current : each.seen});
  }
  for (auto& [cluster, windows] : coverage_) windows = merged_windows(std::move(windows));
}

Time CapacityHistory::covered(const std::string& cluster, Window window) const {
  const auto found = coverage_.find(cluster);
  if (found == coverage_.end()) return 0;
  const std::vector<Window>& parts = found->second;
  auto part = std::partition_point(parts.begin(), parts.end(),
                                   [&](Window each) { return each.to <= window.from; });
  Time seconds = 0;
  for (; part != parts.end() && part->from < window.to; ++part) {
    seconds += window.overlap(part->from, part->to);
  }
  return seconds;
}

std::vector<Time> CapacityHistory::coverage_edges(Window window) const {
  std::vector<Time> edges;
  for (const auto& [cluster, parts] : coverage_) {
    for (const Window part : parts) {
      for (const Time edge : {part.from, part.to}) {
        if (edge > window.from && edge < window.to) edges.push_back(edge);
      }
    }
  }
  return edges;
}

void CapacityHistory::add_drain(const Run& run) {
  for (const GpuHold& hold : run.holds()) {
    for (const uint32_t index : hold.indices)
      drains_[{run.cluster, hold.node}].push_back({index, hold.type, {run.start, run.end}});
  }
}

const std::vector<CapacityHistory::Drain>& CapacityHistory::drains_on(const Capacity& node) const {
  static const std::vector<Drain> kNone;
  const auto found = drains_.find({node.cluster, node.node});
  return found != drains_.end() ? found->second : kNone;
}

void CapacityHistory::for_each_span(
    const std::function<void(const Capacity&, Window)>& visit) const {
  for (auto record = records_.begin(); record != records_.end(); ++record) {
    const auto next = record + 1;
    const bool is_replaced =
        next != records_.end() && next->cluster == record->cluster && next->node == record->node;
    const Time from = record->since == first_seen_.at(record->cluster) ? 0 : record->since;
    visit(*record, {from, is_replaced ? std::min(next->since, current_) : current_});
  }
}

}  // namespace gpuidx
