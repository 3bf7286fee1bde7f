#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/hangs.h"
#include "analysis/rates.h"
#include "analysis/used_time.h"
#include "record/dimensions.h"
#include "record/run_filter.h"

namespace gpuidx {

constexpr size_t kMaxPeriods = 30000;

// Calls visit(period, part) for each period that [start, end) overlaps.
template <typename Visit>
void for_each_overlap(const std::vector<Time>& edges, Time start, Time end, const Visit& visit) {
  size_t period = std::upper_bound(edges.begin() + 1, edges.end(), start) - (edges.begin() + 1);
  for (; period + 1 < edges.size() && edges[period] < end; ++period) {
    const Window part{std::max(start, edges[period]), std::min(end, edges[period + 1])};
    if (part.from < part.to) visit(period, part);
  }
}

// What a report can tell of a group beside its time.
struct Details {
  Effort effort;
  double hung_seconds = 0;
  uint64_t runs = 0;
  uint64_t started = 0;         // of them, within the period
  std::vector<uint32_t> waits;  // of those, where known
  Money cost = 0;

  void add(const Details& other);
  std::optional<double> median_wait() const;
};

// Which of them are wanted. These need every run, so the store must not add up any.
struct Detailing {
  std::vector<Time> run_edges = {};  // a run counts once between two of these; none count without
  const Rates* rates = nullptr;
  std::map<std::string, std::string> parents = {};  // of accounts, for runs that do not tell
};

// Adds up GPU time from runs, and from sums that a store made itself.
class AllocationTime {
 public:
  // Throws Error for more than kMaxPeriods periods.
  AllocationTime(RunFilter filter, Grouping grouping, Detailing detailing = {});

  // The run must match the filter. Only the GPUs that the filter selects count.
  void add(const Run& run);
  void add(const GpuTime& sum);

  // What was measured of a run within `window`. Its GPU time is added apart, in either way.
  void add_usage(const Run& run, const UsageIndex& usage, Window window);
  void add_hangs(const Run& run, const UsageIndex& usage, Window window,
                 const std::vector<Hang>& hangs);

  // One sum for each group and period that has any time.
  void for_each(const std::function<void(const GpuTime&, const Details&)>& visit) const;

  // The runs and waits of all groups. A run that is in several counts once.
  const Details& all_runs() const { return all_runs_; }

  // With rates: the types that have a cost, in lower case.
  const std::set<std::string>& billed_types() const { return billed_types_; }

  // Runs with time in the window that may or may not have held GPUs.
  uint64_t unknown_runs() const { return unknown_runs_; }

 private:
  bool is_by(Dimension dimension) const { return by_.count(dimension) != 0; }
  template <typename NameOf>
  uint32_t group_named(const NameOf& name_of);
  uint32_t group_of(const Run& run, const GpuHold& hold);
  uint64_t cell_of(uint32_t group, std::optional<uint32_t> index, size_t period) const;
  template <typename Visit>
  void for_each_cell(const Run& run, const UsageIndex& usage, Window window, const Visit& visit);
  void count(const Run& run);
  void add_hold(const Run& run, const GpuHold& hold, std::optional<uint32_t> index, double gpus,
                uint32_t group);

  RunFilter filter_;
  std::vector<Time> edges_;
  Detailing detailing_;
  std::set<Dimension> by_;
  uint64_t unknown_runs_ = 0;
  std::string key_;  // kept for its buffer
  std::unordered_map<std::string, uint32_t> group_ids_;
  std::vector<GpuGroup> groups_;
  std::unordered_map<uint64_t, GpuSeconds> cells_;  // by group, index and period, packed
  std::unordered_map<uint64_t, Details> details_;
  std::vector<uint64_t> cells_of_run_;  // where the run that is being added counts
  Details all_runs_;
  std::set<std::string> billed_types_;
};

}  // namespace gpuidx
