#pragma once

#include "analysis/suspects/outcome.h"
#include "bench/suspects/world.h"

namespace gpuidx::simulation {

enum Extra : unsigned {
  kSteps = 1,         // step records
  kHiddenFaults = 2,  // every script goes on after a fault has killed its step
  kXids = 4,          // timed health events
  kSessions = 8,      // interactive sessions, on up to four nodes
  kTorchrun = 16,     // whole nodes, with one task each that starts a worker for each card
  kWorkers = 32,      // the collector mostly sees which of those died first
};

// What happens inside the world's jobs, and what the nodes record of it. It has dice of its own,
// so without extras the world is the same as without it.
class NodeWitness {
 public:
  NodeWitness(World& world, uint64_t seed, unsigned extras);

  suspects::NodeReports watch(Run& run, Job& job);
  void hold_sessions();

 private:
  struct Style {
    bool uses_srun;
    bool binds_tasks;  // one GPU each; otherwise every task sees all of its node's
    bool kills_peers;  // --kill-on-bad-exit
    bool goes_on;      // the script exits with 0 whatever its steps do
    bool has_more_to_do;
    bool dies_on_last_rank;
    double on_rank_zero;  // the share of its own failures that begin there
    double harmless;      // the share of sound jobs with a step that fails all the same
    int steps;            // that fail alike in one job
  };

  size_t first_rank(const Job& job, const Style& style);
  void record_step(const Run& run, const Job& job, Step step, suspects::NodeReports& reports);
  void as_torchrun(Step& step, uint32_t first_gpu, size_t task, bool is_users_fault);
  void raise_xids(const Job& job, suspects::NodeReports& reports);
  int bad_card_of(const Job& job) const;

  World& world_;
  Dice dice_;
  unsigned extras_;
  bool knows_batch_;
  bool is_in_session_ = false;
  std::vector<Style> styles_;      // by user
  std::vector<double> clocks_;     // by node: seconds ahead
  std::vector<double> xid_share_;  // by fault: of its kills
};

}  // namespace gpuidx::simulation
