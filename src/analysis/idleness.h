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
  std::string unmeasured;  // as in the usage record, or "unobserved" or "suspended"
  double idle_first = 0;   // seconds without a break, from the run's start
  double idle_last = 0;    // and up to its end, which for a live run is now
  bool has_busy_part = false;

  bool is_measured() const { return time.measured() > 0; }
  bool is_unused() const { return is_measured() && time.used < 1; }
};

GpuFigures figures_of(const HeldGpu& held);

// Idle without a break, up to a sample of a live run.
struct IdleSpell {
  Window span;
  double seconds = 0;  // those of the span that were sampled
};

// The spell that lasts up to the GPU's latest sample, from `since` on. It has no seconds if the GPU
// works, or that sample is old. It starts after the last suspension, and after any work that the
// records may hide.
IdleSpell present_spell(const HeldGpu& held, Time since = 0);

// Whether any of a live run's GPUs has recent samples.
bool is_observed_now(const std::vector<HeldGpu>& gpus);

struct Timeline {
  Time step = 1;
  std::vector<int8_t> util;    // as in the usage record
  std::vector<bool> has_work;  // also where that is too little to show in the mean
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
  kLowUse,      // at work, but hardly
};

// Mean utilisation in percent, below which a GPU at work is hardly used.
constexpr double kLowUseBelow = 15;
// And from which it has no room for another job like its own.
constexpr double kHardWorkFrom = 50;

// How a run left its GPUs idle.
struct Idleness {
  std::vector<IdlePattern> patterns;
  UsedTime time;
  size_t gpus_used = 0;
  size_t gpus_unused = 0;
  double first = 0;  // seconds in which all the GPUs that it used were idle
  double last = 0;
  std::vector<double> utils;  // the mean of each GPU that it used, the highest first

  // Of the GPUs that it used: the mean while they worked, and the memory of the fullest.
  std::optional<double> working_util;
  std::optional<int64_t> mem_max_bytes;
  std::optional<int64_t> mem_total_bytes;
  // Every GPU was well, and measured for nearly all of the run and long enough to judge by.
  bool is_conclusive = false;

  // How many of them did the work, if the others had a third as much or less; else 0.
  size_t few_that_worked() const;
};

Idleness idleness_of(const std::vector<HeldGpu>& gpus);

}  // namespace gpuidx
