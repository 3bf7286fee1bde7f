#pragma once

#include <optional>
#include <set>
#include <string>

#include "record/run.h"

namespace gpuidx {

// The latest RESIZING run of each job that is still going, on disk so that it outlives a restart.
// Slurm overwrites the time of a resize with the next, and a shrink can scramble its GPU lists.
class ResizeMemory {
 public:
  explicit ResizeMemory(std::string directory);

  bool remembers(uint32_t jobid) const { return jobs_.count(jobid) != 0; }

  // The run that `run` follows, if this job was resized before. Costs no I/O for other jobs.
  std::optional<Run> predecessor(const Run& run) const;

  // Keeps a RESIZING run, and forgets the job at any other. Throws Error.
  void note(const Run& run);

 private:
  std::string path_of(const Run& run) const { return directory_ + "/" + std::to_string(run.jobid); }

  std::string directory_;
  std::set<uint32_t> jobs_;
};

// What remains of the predecessor's GPUs on the run's nodes. Nothing if they were not all known,
// or if the job has gained a node.
std::optional<GpuAllocation> gpus_kept(const Run& predecessor, const Run& run);

}  // namespace gpuidx
