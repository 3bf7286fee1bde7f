#pragma once

#include <climits>
#include <cstdint>

#include "plugins/spank/gpuidx/gpu_set.h"

namespace gpuidx::spank {

// What the files of node/holds.h say of one job.
struct JobHold {
  char file[NAME_MAX + 1] = "";
  char user[LOGIN_NAME_MAX] = "";
  GpuSet gpus;
};

// One node's directory under the collector's --jobs-dir. It keeps no descriptor, and never waits.
// What returns false leaves the cause in errno.
class NodeFiles {
 public:
  // Whether the directory exists.
  bool locate(const char* jobs_directory, const char* node);
  const char* path() const { return path_; }

  // As gpuidx-job-hook does. `devices` is CUDA_VISIBLE_DEVICES.
  bool write_hold(uint32_t job, const char* user, const char* gpus, const char* devices) const;
  void remove_holds(uint32_t job) const;

  // Without GPUs if there is none.
  JobHold read_hold(uint32_t job) const;
  GpuSet held_by_others(uint32_t job) const;
  bool add_to_hold(const JobHold& hold, const GpuSet& gpus) const;

  // The collector's list of device files, as a text to free(); null if there is none.
  char* read_device_list() const;

  // Also true if the log is too full for this line.
  bool log_step(const char* line, bool has_failed) const;

 private:
  char path_[PATH_MAX - NAME_MAX - 1] = "";
};

// Those of `gpus` whose device file this process's cgroup refuses. It opens none, which would wake
// the card.
GpuSet denied_gpus(const char* device_list, const GpuSet& gpus);

}  // namespace gpuidx::spank
