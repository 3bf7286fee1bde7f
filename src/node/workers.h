#pragma once

#include <map>
#include <optional>

#include "node/process_exits.h"
#include "node/tracker.h"
#include "record/step.h"

namespace gpuidx::node {

// Follows the processes on the cards. Where one task starts a worker for each card, as torchrun
// does, Slurm sees only that task exit with 1, whichever worker died and why. Does no I/O.
class Workers {
 public:
  // The process holds `bytes` on the GPU with this IDX.
  void note_process(uint32_t pid, uint32_t jobid, uint32_t index, uint64_t bytes, Time time);
  void note_exit(const ProcessExit& exit);

  // Exits up to this time are missing, so nothing can be said of which came first.
  void note_loss(Time time) { lost_until_ = time; }

  // Tells a failed step which worker was the first to die.
  void explain(Step& step) const;

  void forget_old(Time time);

 private:
  struct Worker {
    uint32_t jobid = 0;
    std::map<uint32_t, uint64_t> bytes = {};  // the most that it held, by IDX
    Time seen = 0;
    std::optional<ProcessExit> exit = {};

    std::optional<uint32_t> own_gpu() const;
  };

  std::map<uint32_t, Worker> workers_;  // by pid
  Time lost_until_ = 0;
};

}  // namespace gpuidx::node
