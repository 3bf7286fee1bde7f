#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/used_time.h"

namespace gpuidx {

// What a run did with one GPU. What was not measured is absent.
struct GpuFigures {
  UsedTime time;
  std::string uuid;
  std::optional<double> util_mean;
  std::optional<double> util_max;
  std::optional<int64_t> mem_max_bytes;
  std::optional<int64_t> mem_total_bytes;
  std::optional<double> energy_joules;
  std::set<uint32_t> xids;
  std::string unmeasured;  // as in the usage record, or "unobserved" if there is no record
  double idle_first = 0;   // seconds without a break, from the run's start
  double idle_last = 0;    // and up to its end, which for a live run is now
  bool has_busy_part = false;

  bool is_measured() const { return time.measured() > 0; }
  bool is_unused() const { return is_measured() && time.used < 1; }
};

GpuFigures figures_of(const HeldGpu& held);

// Whether any of a live run's GPUs has recent samples.
bool is_observed_now(const std::vector<HeldGpu>& gpus);

struct Timeline {
  Time step = 1;
  std::vector<int8_t> util;  // as in the usage record
};

// Over the whole run, in at most `steps` steps.
Timeline timeline_of(const HeldGpu& held, size_t steps);

enum class IdlePattern {
  kNeverUsed,
  kIdleWhereMeasured,  // but too little was measured to say never
  kSomeGpusUnused,
  kIdleAtStart,
  kIdleAtEnd,
  kPartlyIdle,  // in between, or the records do not tell when
};

// How a run left its GPUs idle.
struct Idleness {
  std::vector<IdlePattern> patterns;
  UsedTime time;
  size_t gpus_used = 0;
  size_t gpus_unused = 0;
  double first = 0;  // seconds in which all the GPUs that it used were idle
  double last = 0;
  // Every GPU was well, and measured for nearly all of the run and long enough to judge by.
  bool is_conclusive = false;
};

Idleness idleness_of(const std::vector<HeldGpu>& gpus);

}  // namespace gpuidx
