#include "analysis/report_rows.h"

#include <cmath>
#include <tuple>

namespace gpuidx {
namespace {

auto row_key(const GpuGroup& group) {
  return std::tie(group.period, group.gpu_index, group.node, group.of_job, group.type,
                  group.cluster);
}

struct ByRowKey {
  bool operator()(const GpuGroup& a, const GpuGroup& b) const { return row_key(a) < row_key(b); }
};

ReportRow empty_row(const GpuGroup& group) {
  ReportRow row;
  static_cast<GpuGroup&>(row) = group;
  return row;
}

bool is_listed_before(const ReportRow& a, const ReportRow& b) {
  if (a.period != b.period) return a.period < b.period;
  if (a.node.empty() != b.node.empty()) return b.node.empty();
  if (!a.node.empty() && a.cluster != b.cluster) return a.cluster < b.cluster;
  if (a.node != b.node) return natural_less(a.node, b.node);
  if (a.gpu_index != b.gpu_index) return a.gpu_index < b.gpu_index;
  return a.gpu_seconds != b.gpu_seconds ? a.gpu_seconds > b.gpu_seconds : row_key(a) < row_key(b);
}

// Shares add up a little differently in each order, and each store has its own.
void round_to_milliseconds(ReportRow& row) {
  for (double* seconds : {&row.gpu_seconds, &row.shared_seconds, &row.unindexed_seconds,
                          &row.used_seconds, &row.unused_seconds, &row.down_seconds,
                          &row.leaked_seconds, &row.idle_seconds, &row.unallocated_seconds}) {
    *seconds = std::round(*seconds * 1000) / 1000;
  }
}

class RowMerger {
 public:
  RowMerger(const Grouping& grouping, const RunFilter& filter, const CapacityHistory& capacity)
      : by_(with_implied(grouping.by)),
        edges_(grouping.edges),
        fine_edges_(refined(grouping, capacity).edges),
        filter_(filter),
        capacity_(capacity) {}

  void add_time(const GpuTime& sum, const Details& details) {
    const Window span{fine_edges_[sum.period], fine_edges_[sum.period + 1]};
    GpuGroup key = sum;
    key.period = std::upper_bound(edges_.begin(), edges_.end(), span.from) - edges_.begin() - 1;
    ReportRow& row = row_of(std::move(key));
    row.add(sum);
    row.details.add(details);
    row.lacks_capacity |= !capacity_.knows(sum.cluster);
    if (capacity_.covered(sum.cluster, span) > 0) row.held_covered_seconds += sum.gpu_seconds;
  }

  void add_capacity(const Capacity& node, Window span) {
    GpuHold hold;
    hold.node = node.node;
    for (const CapacityHistory::Drain& drain : capacity_.drains_on(node))
      add_drain(node, span, drain);
    if (by_.count(Dimension::kGpu) != 0 || !filter_.gpus.empty()) {
      for (uint32_t index = 0; index < node.gpu_count(); ++index) {
        add_gpus(node, span, hold, index, 1, node.leaked.count(index));
      }
      return;
    }
    for (const auto& [type, count] : node.gpus) {
      hold.type = type;
      size_t leaked = 0;
      for (const auto& [index, its_type] : node.leaked) leaked += its_type == type ? 1 : 0;
      add_gpus(node, span, hold, std::nullopt, count, leaked);
    }
  }

  std::vector<ReportRow> finish() {
    std::vector<ReportRow> rows;
    rows.reserve(rows_.size());
    while (!rows_.empty()) {
      ReportRow& row = rows.emplace_back(std::move(rows_.extract(rows_.begin()).mapped()));
      row.type = spellings_.at(row.type);
      // A census sees a node's return a little late, and a job may have started on it by then.
      const double spare = std::max(0.0, row.covered_seconds - row.held_covered_seconds);
      row.down_seconds = std::min(row.down_seconds, spare);
      row.leaked_seconds = std::min(row.leaked_seconds, spare - row.down_seconds);
      row.idle_seconds = spare - row.down_seconds - row.leaked_seconds;
      row.unallocated_seconds =
          std::max(0.0, row.reported_seconds - row.covered_seconds -
                            (row.gpu_seconds - row.held_covered_seconds) - row.drained_seconds);
      row.down_seconds += row.drained_seconds;
      round_to_milliseconds(row);
    }
    std::sort(rows.begin(), rows.end(), is_listed_before);
    return rows;
  }

 private:
  ReportRow& row_of(GpuGroup key) {
    // Accounting lowers the name of a type. The site's own spelling sorts before that one.
    std::string& spelling = spellings_.try_emplace(lower(key.type), key.type).first->second;
    spelling = std::min(spelling, key.type);
    key.type = lower(key.type);
    if (by_.count(Dimension::kCluster) == 0) key.cluster.clear();
    const auto [found, is_new] = rows_.try_emplace(std::move(key));
    if (is_new) found->second = empty_row(found->first);
    return found->second;
  }

  // Calls visit(row, its part of the span), unless the filter leaves these GPUs out.
  template <typename Visit>
  void for_each_row(const Capacity& node, Window span, const GpuHold& hold,
                    std::optional<uint32_t> index, const Visit& visit) {
    if (!filter_.selects(hold, index)) return;
    GpuGroup key;
    key.cluster = node.cluster;
    if (by_.count(Dimension::kType) != 0) key.type = hold.type;
    if (by_.count(Dimension::kNode) != 0) key.node = node.node;
    if (by_.count(Dimension::kGpu) != 0) key.gpu_index = index;
    for_each_overlap(edges_, span.from, span.to, [&](size_t period, Window part) {
      key.period = period;
      visit(row_of(key), part);
    });
  }

  void add_drain(const Capacity& node, Window span, const CapacityHistory::Drain& drain) {
    GpuHold hold;
    hold.node = node.node;
    hold.type = drain.type;
    span = {std::max(span.from, drain.span.from), std::min(span.to, drain.span.to)};
    for_each_row(node, span, hold, drain.index, [&](ReportRow& row, Window part) {
      const Time covered = capacity_.covered(node.cluster, part);
      if (!node.is_down) row.down_seconds += static_cast<double>(covered);
      row.drained_seconds += static_cast<double>(part.to - part.from - covered);
    });
  }

  void add_gpus(const Capacity& node, Window span, const GpuHold& hold,
                std::optional<uint32_t> index, double count, double leaked) {
    if (count == 0) return;
    for_each_row(node, span, hold, index, [&](ReportRow& row, Window part) {
      const double covered = count * capacity_.covered(node.cluster, part);
      row.reported_seconds += count * static_cast<double>(part.to - part.from);
      row.covered_seconds += covered;
      if (node.is_down) {
        row.down_seconds += covered;
      } else {
        row.leaked_seconds += covered / count * leaked;
      }
    });
  }

  const std::set<Dimension> by_;
  const std::vector<Time>& edges_;
  const std::vector<Time> fine_edges_;
  const RunFilter& filter_;
  const CapacityHistory& capacity_;
  std::map<GpuGroup, ReportRow, ByRowKey> rows_;
  std::map<std::string, std::string> spellings_;  // of types, by their lower case
};

}  // namespace

bool divides_capacity(const std::set<Dimension>& by, const RunFilter& filter) {
  for (const Dimension dimension : by) {
    if (dimension != Dimension::kCluster && key_of(dimension).of_run != nullptr) return false;
  }
  RunFilter of_jobs = filter;
  of_jobs.gpu_types.clear();
  const bool by_index = by.count(Dimension::kGpu) != 0 || !filter.gpus.empty();
  const bool by_type = by.count(Dimension::kType) != 0 || !filter.gpu_types.empty();
  return !of_jobs.picks_runs() && !(by_index && by_type);
}

Grouping refined(Grouping grouping, const CapacityHistory& capacity) {
  grouping.by = with_implied(grouping.by);
  if (capacity.empty()) return grouping;
  grouping.by.insert(Dimension::kCluster);
  std::vector<Time>& edges = grouping.edges;
  std::vector<Time> more = capacity.coverage_edges({edges.front(), edges.back()});
  if (more.empty()) return grouping;
  edges.insert(edges.end(), more.begin(), more.end());
  std::sort(edges.begin(), edges.end());
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  return grouping;
}

std::vector<ReportRow> report_rows(const AllocationTime& time, const Grouping& grouping,
                                   const RunFilter& filter, const CapacityHistory& capacity) {
  RowMerger merger(grouping, filter, capacity);
  time.for_each([&](auto& sum, auto& details) { merger.add_time(sum, details); });
  capacity.for_each_span(
      [&](const Capacity& node, Window span) { merger.add_capacity(node, span); });
  return merger.finish();
}

std::vector<ReportRow> rows_before(std::vector<ReportRow>& rows,
                                   const std::vector<ReportRow>& earlier) {
  std::map<GpuGroup, const ReportRow*, ByRowKey> unpaired;
  const auto folded = [](GpuGroup group) {
    group.type = lower(group.type);
    return group;
  };
  for (const ReportRow& row : earlier) unpaired.emplace(folded(row), &row);
  std::vector<ReportRow> before;
  for (const ReportRow& row : rows) {
    const auto found = unpaired.extract(folded(row));
    before.push_back(found ? *found.mapped() : empty_row(row));
  }
  for (const auto& [group, row] : unpaired) {
    rows.push_back(empty_row(*row));
    before.push_back(*row);
  }
  return before;
}

ReportRow total_of(const std::vector<ReportRow>& rows) {
  ReportRow total;
  for (const ReportRow& row : rows) {
    total.add(row);
    total.details.add(row.details);
    total.reported_seconds += row.reported_seconds;
    total.covered_seconds += row.covered_seconds;
    total.down_seconds += row.down_seconds;
    total.leaked_seconds += row.leaked_seconds;
    total.idle_seconds += row.idle_seconds;
    total.unallocated_seconds += row.unallocated_seconds;
    total.lacks_capacity |= row.lacks_capacity;
  }
  return total;
}

}  // namespace gpuidx
