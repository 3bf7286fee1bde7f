#pragma once

#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "record/run.h"
#include "record/usage.h"

namespace gpuidx {

// GPU-seconds. The three add up to the time held.
struct UsedTime {
  double used = 0;
  double idle = 0;
  double unmeasured = 0;

  double measured() const { return used + idle; }
  double held() const { return measured() + unmeasured; }
  UsedTime& operator+=(const UsedTime& other);
};

// How hard GPUs worked, each figure with the GPU-seconds that it rests on.
struct Effort {
  double percent_seconds = 0;
  double sampled = 0;
  double joules = 0;
  double metered = 0;

  std::optional<double> util_mean() const {
    return sampled > 0 ? std::optional(percent_seconds / sampled) : std::nullopt;
  }
  Effort& operator+=(const Effort& other);
};

// A measured part of a usage record: one step of its timeline, or all of it if it has none.
struct UsageSlice {
  Time start = 0;
  Time end = 0;
  double sampled = 0;
  std::optional<double> idle;  // absent if the record does not tell
  std::optional<double> util_mean;
  bool is_idle = false;  // from start to end
  double joules = 0;
  double metered = 0;  // the seconds that they rest on
};

// A usage record, and the part of its time that counts for a run.
struct UsagePart {
  const Usage* usage = nullptr;
  Window span;
};

// One GPU of a run, or those of its GPUs whose indices nobody knows. Points into the run and the
// UsageIndex.
struct HeldGpu {
  const GpuHold* hold = nullptr;  // never null
  std::optional<Gpu> gpu;
  double weight = 1;             // a share, or the number of GPUs without indices
  Window span;                   // of the run
  std::vector<UsagePart> parts;  // in order, without overlap
  const Run* run = nullptr;      // never null

  // How many GPUs it stands for, a shared one counting as one.
  size_t count() const { return gpu ? 1 : std::llround(weight / hold->share.value_or(1)); }

  // In order, and cut to the window. None for a shared card, whose figures are no one job's. The
  // time for which the run was suspended counts as not sampled.
  std::vector<UsageSlice> slices(const Window& window = {}) const;

  // These two come out the same from records and from a store's sums of them.
  UsedTime used_time(const Window& window = {}) const;
  Effort effort(const Window& window) const;

  // Whether the totals of the record or sum can stand for the part, without a timeline.
  bool takes_whole(const UsagePart& part) const;
};

// Usage records, joined to runs by cluster, job, GPU and overlap in time.
class UsageIndex {
 public:
  UsageIndex() = default;
  UsageIndex(UsageIndex&&) = default;
  UsageIndex& operator=(UsageIndex&&) = default;

  // Records may repeat and overlap, as a job's latest usage does: each second counts once. The sums
  // of one job and GPU become one.
  void add(const Usage& usage);
  // Keeps the other's sums apart from its own.
  void take_from(UsageIndex other);
  size_t size() const { return size_; }
  const Window& span() const { return span_; }
  bool has_job(const Run& run) const { return by_job_.count({run.jobid, run.cluster}) != 0; }

  using Job = std::pair<uint32_t, std::string>;  // id and cluster
  // Drops the records for which `is_done` holds.
  void remove_if(const std::function<bool(const Usage&)>& is_done);

  // Everything that the run held, measured or not. A run without indices gets them from its
  // records.
  std::vector<HeldGpu> gpus_of(const Run& run) const;

  // For each job a run without state or run_id, made from its records.
  std::map<Job, Run> stand_ins() const;

 private:
  std::map<Gpu, std::vector<UsagePart>> parts_of(const Run& run) const;

  std::map<Job, std::vector<Usage>> by_job_;
  decltype(by_job_)::value_type* latest_ = nullptr;  // a job's records mostly follow each other
  size_t size_ = 0;
  Window span_ = kNoTime;
};

}  // namespace gpuidx
