#pragma once

#include "analysis/idleness.h"
#include "record/action.h"
#include "record/run_filter.h"

// Which idle jobs to warn or cancel. In doubt, a job is left alone.

namespace gpuidx::watchdog {

struct Policy {
  Time warn_after = 0;
  std::optional<Time> cancel_after = {};
  size_t cap = 10;         // of warnings, and of cancellations, in one round
  double most_idle = 0.5;  // of the measured jobs
  NameSet users = {};      // these five exempt
  NameSet accounts = {};
  NameSet partitions = {};
  NameSet qos = {};
  NameSet reservations = {};
  std::optional<uint32_t> only_user_id = {};
};

struct Job {
  const Run* run = nullptr;
  std::vector<HeldGpu> gpus;
  bool has_sick_card = false;
  Time warned = 0;  // last, if ever
};

struct Decision {
  enum Step { kLeave, kWarn, kCancel };

  const Run* run = nullptr;
  Step step = kLeave;
  Time idle_since = 0;
  double idle_seconds = 0;  // of the GPU that has been idle for the shortest time
  std::string why_left = {};
};

// One for each job whose GPUs have all been idle for policy.warn_after, the longest idle first.
std::vector<Decision> decide(const std::vector<Job>& jobs, const Policy& policy);

}  // namespace gpuidx::watchdog
