#include "analysis/allocation_time.h"

#include "base/error.h"
#include "base/host_list.h"

namespace gpuidx {
namespace {

constexpr int kPeriodBits = 15;
constexpr int kIndexBits = 17;
constexpr uint32_t kNoIndex = kMaxGpuIndex + 1;
static_assert(kMaxPeriods <= 1 << kPeriodBits && kNoIndex < 1 << kIndexBits);

// How a job-wide total lay on the job's nodes is certain if there was one node, or as many GPUs of
// one type as nodes: Slurm gives each node of a GPU job at least one.
std::optional<Run> with_certain_nodes(const Run& run) {
  const GpuAllocation& totals = run.holds();
  if (totals.empty() || !totals[0].node.empty()) return std::nullopt;
  const Strings nodes = expand_hosts(run.nodes);
  const bool has_one_each =
      totals.size() == 1 && !totals[0].share && totals[0].count == nodes.size();
  if (nodes.empty() || (nodes.size() > 1 && !has_one_each)) return std::nullopt;
  Run placed = run;
  GpuAllocation& holds = placed.gpu_alloc.emplace();
  for (const std::string& node : nodes) {
    for (GpuHold hold : totals) {
      hold.node = node;
      hold.count /= nodes.size();
      holds.push_back(std::move(hold));
    }
  }
  return placed;
}

}  // namespace

void Details::add(const Details& other) {
  effort += other.effort;
  hung_seconds += other.hung_seconds;
  runs += other.runs;
  started += other.started;
  waits.insert(waits.end(), other.waits.begin(), other.waits.end());
  cost += other.cost;
}

std::optional<double> Details::median_wait() const {
  if (waits.empty()) return std::nullopt;
  std::vector<uint32_t> sorted = waits;
  std::sort(sorted.begin(), sorted.end());
  return (static_cast<double>(sorted[(sorted.size() - 1) / 2]) + sorted[sorted.size() / 2]) / 2;
}

AllocationTime::AllocationTime(RunFilter filter, Grouping grouping, Detailing detailing)
    : filter_(std::move(filter)),
      edges_(std::move(grouping.edges)),
      detailing_(std::move(detailing)),
      by_(with_implied(grouping.by)) {
  if (edges_.size() > kMaxPeriods + 1) fail("a report has {} periods at most", kMaxPeriods);
}

// The index is no part of a group's name, but of the cell.
template <typename NameOf>
uint32_t AllocationTime::group_named(const NameOf& name_of) {
  key_.clear();
  for (const Dimension dimension : by_) {
    // No UTF-8 text has this byte.
    if (dimension != Dimension::kGpu) key_.append(name_of(dimension)).push_back('\xff');
  }
  const auto [found, is_new] = group_ids_.try_emplace(key_, groups_.size());
  if (!is_new) return found->second;
  GpuGroup& group = groups_.emplace_back();
  for (const Dimension dimension : by_) {
    if (dimension != Dimension::kGpu) group.set_name(dimension, name_of(dimension));
  }
  return found->second;
}

uint32_t AllocationTime::group_of(const Run& run, const GpuHold& hold) {
  return group_named([&](Dimension dimension) {
    if (dimension == Dimension::kType) return hold.type;
    if (dimension == Dimension::kNode) return hold.node;
    std::string name = key_of(dimension).of_run(run);
    const bool lacks_parent = dimension == Dimension::kParent && name.empty();
    return lacks_parent ? detailing_.parents[run.account] : name;
  });
}

uint64_t AllocationTime::cell_of(uint32_t group, std::optional<uint32_t> index,
                                 size_t period) const {
  const uint64_t gpu = is_by(Dimension::kGpu) ? index.value_or(kNoIndex) : kNoIndex;
  return (uint64_t{group} << kIndexBits | gpu) << kPeriodBits | period;
}

void AllocationTime::count(const Run& run) {
  if (cells_of_run_.empty()) return;
  const auto count_in = [&](Details& details, bool has_start) {
    ++details.runs;
    details.started += has_start ? 1 : 0;
    if (has_start && run.wait) details.waits.push_back(*run.wait);
  };
  std::sort(cells_of_run_.begin(), cells_of_run_.end());
  cells_of_run_.erase(std::unique(cells_of_run_.begin(), cells_of_run_.end()), cells_of_run_.end());
  for (const uint64_t key : cells_of_run_)
    count_in(details_[key], run.start >= edges_[key & ((1 << kPeriodBits) - 1)]);
  count_in(all_runs_, run.start >= edges_.front());
  cells_of_run_.clear();
}

void AllocationTime::add_hold(const Run& run, const GpuHold& hold, std::optional<uint32_t> index,
                              double gpus, uint32_t group) {
  if (gpus == 0 || !filter_.selects(hold, index)) return;
  for_each_overlap(edges_, run.start, run.end, [&](size_t period, Window span) {
    const uint64_t key = cell_of(group, index, period);
    GpuSeconds& sum = cells_[key];
    const double weighted =
        static_cast<double>(span.to - span.from) * gpus * hold.share.value_or(1);
    sum.gpu_seconds += weighted;
    if (hold.share) sum.shared_seconds += weighted;
    if (!index) sum.unindexed_seconds += weighted;
    const std::vector<Time>& counted = detailing_.run_edges;
    if (!counted.empty() &&
        (span.from == run.start || std::binary_search(counted.begin(), counted.end(), span.from))) {
      cells_of_run_.push_back(key);
    }
    if (detailing_.rates == nullptr) return;
    details_[key].cost += detailing_.rates->cost(hold, span) * static_cast<Money>(gpus);
    billed_types_.insert(lower(hold.type));
  });
}

void AllocationTime::add(const Run& run) {
  if (Window{edges_.front(), edges_.back()}.overlap(run.start, run.end) == 0) return;
  if (const auto placed = is_by(Dimension::kNode) ? with_certain_nodes(run) : std::nullopt) {
    return add(*placed);
  }
  if (!run.gpu_alloc) ++unknown_runs_;
  const bool needs_each_index = is_by(Dimension::kGpu) || !filter_.gpus.empty();
  for (const GpuHold& hold : run.holds()) {
    const uint32_t group = group_of(run, hold);
    if (hold.indices.empty()) {
      add_hold(run, hold, std::nullopt, hold.count, group);
    } else if (needs_each_index) {
      for (const uint32_t index : hold.indices) add_hold(run, hold, index, 1, group);
    } else {
      add_hold(run, hold, hold.indices[0], hold.gpus(), group);
    }
  }
  count(run);
}

void AllocationTime::add(const GpuTime& sum) {
  if (sum.gpu_index > kMaxGpuIndex) fail("the store names a GPU index above {}", kMaxGpuIndex);
  const uint32_t group = group_named([&](Dimension dimension) { return sum.name(dimension); });
  cells_[cell_of(group, sum.gpu_index, sum.period)].add(sum);
}

// Calls visit(held, part, cell) for each of the run's measured GPUs in each period.
template <typename Visit>
void AllocationTime::for_each_cell(const Run& run, const UsageIndex& usage, Window window,
                                   const Visit& visit) {
  if (!run.gpu_alloc) return;
  if (const auto placed = is_by(Dimension::kNode) ? with_certain_nodes(run) : std::nullopt) {
    return for_each_cell(*placed, usage, window, visit);
  }
  for (const HeldGpu& held : usage.gpus_of(run)) {
    if (held.parts.empty()) continue;
    // Usage records may tell an index that the run does not, but this must stay a part of its time.
    const auto index = held.hold->indices.empty() ? std::nullopt : std::optional(held.gpu->index);
    if (!filter_.selects(*held.hold, index)) continue;
    const uint32_t group = group_of(run, *held.hold);
    const Window span{std::max(run.start, window.from), std::min(run.end, window.to)};
    for_each_overlap(edges_, span.from, span.to, [&](size_t period, Window part) {
      visit(held, part, cell_of(group, index, period));
    });
  }
}

void AllocationTime::add_usage(const Run& run, const UsageIndex& usage, Window window) {
  for_each_cell(run, usage, window, [&](const HeldGpu& held, Window part, uint64_t key) {
    const UsedTime time = held.used_time(part);
    if (time.measured() == 0) return;
    cells_[key].used_seconds += time.used;
    cells_[key].unused_seconds += time.idle;
    details_[key].effort += held.effort(part);
  });
}

void AllocationTime::add_hangs(const Run& run, const UsageIndex& usage, Window window,
                               const std::vector<Hang>& hangs) {
  for_each_cell(run, usage, window, [&](const HeldGpu& held, Window part, uint64_t key) {
    details_[key].hung_seconds += hung_seconds(held, hangs, part);
  });
}

void AllocationTime::for_each(
    const std::function<void(const GpuTime&, const Details&)>& visit) const {
  for (const auto& [key, seconds] : cells_) {
    if (seconds.gpu_seconds <= 0) continue;
    GpuTime sum{groups_[key >> (kIndexBits + kPeriodBits)], seconds};
    const uint32_t index = key >> kPeriodBits & ((1 << kIndexBits) - 1);
    if (index != kNoIndex) sum.gpu_index = index;
    sum.period = key & ((1 << kPeriodBits) - 1);
    const auto details = details_.find(key);
    visit(sum, details != details_.end() ? details->second : Details());
  }
}

}  // namespace gpuidx
