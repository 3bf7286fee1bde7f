#include <fcntl.h>

#include "base/error.h"
#include "base/file.h"
#include "store/store_options.h"

#include "plugins/jobcomp/gpuidx/forward.h"

namespace gpuidx::slurm {

Forward::~Forward() {
  if (context_ != nullptr) plugin_context_destroy(context_);
}

void Forward::load() {
  // 22.05 has chosen the default by JobCompType, which is ours.
  if (type_ == "jobcomp/mysql" && text(slurm_conf.job_comp_loc) == kDefaultJobCompLog) {
    xfree(slurm_conf.job_comp_loc);
    slurm_conf.job_comp_loc = xstrdup("slurm_jobcomp_db");
  }
  if (context_ != nullptr) return;
  context_ = plugin_context_create("jobcomp", type_.c_str(), reinterpret_cast<void**>(&hooks_),
                                   const_cast<const char**>(kHookNames), sizeof kHookNames);
  if (context_ == nullptr) fail("it cannot be loaded; slurmctld's log says why");
}

void Forward::set_location(char* given) {
  is_ready_ = false;
  load();
  if (running_in_slurmctld()) given = slurm_conf.job_comp_loc;
  if (running_in_slurmctld() && type_ == "jobcomp/filetxt") {
    // It would end slurmctld for a log that it cannot open.
    const File log(given != nullptr ? given : kDefaultJobCompLog, O_WRONLY | O_CREAT, 0644);
  }
  if (hooks_.locate(given) != SLURM_SUCCESS) fail("it cannot use JobCompLoc={}", text(given));
  is_ready_ = true;
}

void Forward::require_ready() {
  // To load it anew for each job would fill the log. A reconfigure tries that.
  if (context_ == nullptr) fail("it is not loaded; mend the cause and run scontrol reconfigure");
  if (!is_ready_) set_location();
}

void Forward::record_end(job_record_t* job, uint32_t event) {
  require_ready();
  if (hooks_.end(job, event) != SLURM_SUCCESS) fail("it failed on job {}", job->job_id);
}

void Forward::record_start(job_record_t* job, uint32_t event) {
  require_ready();
  if (hooks_.start(job, event) != SLURM_SUCCESS) fail("it failed on job {}", job->job_id);
}

List Forward::get_jobs(slurmdb_job_cond_t* condition) {
  require_ready();
  return hooks_.get_jobs(condition);
}

}  // namespace gpuidx::slurm
