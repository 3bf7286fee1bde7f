#pragma once

#include <string>

#include "plugins/jobcomp/gpuidx/slurm_api.h"

namespace gpuidx::slurm {

// The site's other jobcomp plugin, run behind ours as Slurm would run it alone.
// Each call throws Error if that plugin did not do its part. The next one tries again.
class Forward {
 public:
  explicit Forward(std::string type) : type_(std::move(type)) {}
  Forward(const Forward&) = delete;
  Forward& operator=(const Forward&) = delete;
  ~Forward();

  const std::string& type() const { return type_; }

  // Loads it if need be. `given` is what Slurm passed to us, if this release passes anything.
  void set_location(char* given = nullptr);

  void record_end(job_record_t* job, uint32_t event);
  void record_start(job_record_t* job, uint32_t event);
  List get_jobs(slurmdb_job_cond_t* condition);

 private:
  void load();
  void require_ready();

  const std::string type_;
  plugin_context_t* context_ = nullptr;
  Hooks hooks_{};
  bool is_ready_ = false;
};

}  // namespace gpuidx::slurm
