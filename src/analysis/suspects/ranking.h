#pragma once

#include <functional>
#include <vector>

#include "analysis/suspects/finding.h"
#include "analysis/suspects/topology.h"

namespace gpuidx::suspects {

struct Question {
  Tenancy tenancy;
  // A bound on the chance that a healthy cluster gets any suspect.
  double false_alarms = 0.01;
  // The cards that get a finding even where nothing speaks against them.
  std::function<bool(const CardId&)> is_asked_about = [](const CardId&) { return false; };
};

struct Ranking {
  std::vector<Finding> findings;  // worst first
  Tally tally;
  Window span = kNoTime;      // of the runs
  size_t unindexed_runs = 0;  // these count for their nodes alone
  size_t gpus = 0;
  size_t unindexed_nodes = 0;   // with runs whose GPUs are not known by index
  size_t thinly_used_gpus = 0;  // or such nodes, with fewer than kEnoughRuns
  size_t users = 0;
};

constexpr size_t kEnoughRuns = 10;

// Sorts the history. The result does not depend on the order in which runs were added.
Ranking rank(History& history, const Question& question = {});

bool is_worse(const Finding& a, const Finding& b);

}  // namespace gpuidx::suspects
