#pragma once

#include <map>
#include <string>

#include "record/run.h"

namespace gpuidx {

// The GRES of a run without GPUs, such as "dcu": accelerators perhaps, but not counted as GPUs.
Strings uncounted_gres(const Run& run);

// Slurm lists a job's GPUs only where it is set to track them, so a list without any means none
// only if an earlier job of the cluster shows that it was.
class GpuTracking {
 public:
  void learn_from(const Run& run);

  // Whether its GPUs are unknown for that reason alone.
  static bool is_in_doubt(const Run& run);

  // Gives a run in doubt no GPUs, if what was learnt proves that.
  bool settle(Run& run) const;

 private:
  // By cluster, and by whether the list is of TRES or, as before 20.11, of GRES.
  std::map<std::pair<std::string, bool>, Time> tracked_since_;
};

}  // namespace gpuidx
