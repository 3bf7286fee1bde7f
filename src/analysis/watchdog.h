#pragma once

#include "analysis/hangs.h"
#include "analysis/idleness.h"
#include "record/action.h"

// Which idle or hung jobs to warn or cancel. In doubt, a job is left alone.

namespace gpuidx::watchdog {

struct Exemption {
  const char* noun;
  std::string Run::*field;
  std::string name;
};

struct Policy {
  Time warn_after = 0;
  std::optional<Time> cancel_after = {};
  size_t cap = 10;         // of warnings, and of cancellations, in one round
  double most_idle = 0.5;  // of the measured jobs
  std::vector<Exemption> exemptions = {};
  std::optional<uint32_t> only_user_id = {};

  Time hung_after = kHungAfter;
  // A server that waits for requests can look like a hang, so this is a choice of its own.
  std::optional<Time> cancel_hung_after = {};

  std::optional<Time> limit(bool is_hung) const {
    return is_hung ? cancel_hung_after : cancel_after;
  }

  // From a warning to the cancellation; 0 if there will be none.
  Time grace(bool is_hung) const { return limit(is_hung).value_or(warn_after) - warn_after; }
};

// A collector reports every two minutes at the least.
constexpr Time kStaleAfter = 3 * kMinute;

// Slurm ends the parts of a heterogeneous job together, so they are judged as one.
struct Job {
  std::vector<const Run*> parts;  // the first leads
  std::vector<HeldGpu> gpus = {};
  bool has_sick_card = false;
  std::vector<Action> actions = {};  // its warnings and cancellations, oldest first

  const Run& run() const { return *parts.front(); }
  uint64_t gpu_count() const;
  // What scancel takes for the whole of it and no more: never the bare id of an array.
  std::string label() const;
};

// Moves the end of each live run up to its latest sample. So no work is overlooked that came after
// slurmctld's answer, or on a node whose clock is ahead.
std::vector<Job> jobs_of(std::vector<Run>& runs, const UsageIndex& usage);

struct Decision {
  enum Step { kLeave, kWarn, kCancel };

  const Job* job = nullptr;
  Step step = kLeave;
  IdleSpell spell = {};  // that all its GPUs share
  std::string why_left = {};
  bool is_hung = false;  // the spell is then that of the hang

  // Whether it cancels the same job as `earlier`, which was taken at `time`, and every GPU has been
  // seen idle, or hung, since.
  bool confirms(const Decision& earlier, Time time) const;
};

// One for each job that has hung for policy.warn_after, or whose GPUs have all been idle for that
// long. The longest come first.
std::vector<Decision> decide(const std::vector<Job>& jobs, const Policy& policy);

}  // namespace gpuidx::watchdog
