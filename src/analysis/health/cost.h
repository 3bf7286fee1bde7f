#pragma once

#include <map>
#include <set>

#include "analysis/health/card_history.h"
#include "analysis/suspects/outcome.h"
#include "record/step.h"

namespace gpuidx::health {

// A run that failed on a card, or one of whose steps did, with nothing to say that this began on
// another. That is no proof against the card.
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
  bool follows_error = false;  // a fault of this card explains it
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
  // The reports must have the failed steps and the events of all the nodes of those runs.
  CostCounter(const CardHistory& history, const Life& life, suspects::ClusterReports reports)
      : history_(history), life_(life), reports_(std::move(reports)) {}

  void add(const Run& run);
  void add(const Step& step);
  Cost finish() const;

 private:
  struct Entry {
    HurtJob job;
    Window span;
    Time counts_until = 0;  // a step's failure; 0 if the run is not to be held against the card
  };

  std::optional<Gpu> slot_among(const std::string& cluster, const std::vector<Gpu>& gpus,
                                const Window& span) const;

  const CardHistory& history_;
  const Life& life_;
  suspects::ClusterReports reports_;
  std::multimap<std::pair<std::string, uint32_t>, Entry> entries_;  // by cluster and job
  size_t runs_ = 0;
};

}  // namespace gpuidx::health
