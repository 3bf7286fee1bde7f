#pragma once

#include <map>
#include <set>

#include "analysis/health/card_history.h"
#include "record/step.h"

namespace gpuidx::health {

// A run that failed on a card, or one of whose steps did. That is no proof against the card.
struct HurtJob {
  std::string cluster;
  uint32_t jobid = 0;
  std::string label;
  std::string username;
  std::string state;  // empty without a job record, as while it runs
  bool has_failed = false;
  std::string exit_code = {};  // of the run if it failed, else of a step
  Time time = 0;               // of the last failure
  int64_t failed_steps = 0;    // 0 also where only derived_ec tells of some
  double gpu_seconds = 0;      // of all the run's GPUs if it failed, else of the failed steps
  bool follows_error = false;  // it failed within two minutes of an error of the card
};

struct Cost {
  size_t runs = 0;            // all that ended on the card
  std::vector<HurtJob> jobs;  // by time
  size_t failed_runs = 0;
  int64_t failed_steps = 0;
  double gpu_seconds = 0;
  std::set<std::string> users;
};

// Takes every run, and then every step, that may have been on one card.
class CostCounter {
 public:
  CostCounter(const CardHistory& history, const Life& life) : history_(history), life_(life) {}

  void add(const Run& run);
  void add(const Step& step);
  Cost finish() const;

 private:
  struct Entry {
    HurtJob job;
    Window span;
    bool was_stopped = false;  // by Slurm or its owner, which kills its steps
    bool has_steps = false;
  };

  bool is_on_card(const std::string& cluster, const Gpu& gpu, const Window& span) const;
  void note_failure(HurtJob& job, Time time) const;

  const CardHistory& history_;
  const Life& life_;
  std::multimap<std::pair<std::string, uint32_t>, Entry> entries_;  // by cluster and job
  size_t runs_ = 0;
};

}  // namespace gpuidx::health
