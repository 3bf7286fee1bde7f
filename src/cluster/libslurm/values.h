#pragma once

#include <string>

#include "base/json.h"
#include "cluster/libslurm/releases.h"
#include "record/run.h"

namespace gpuidx::libslurm {

inline std::string text_of(const char* text) { return text != nullptr ? text : ""; }

// As the job record has it.
State job_state(uint32_t state);

// These ask the name service once for each id, and give nothing for one that it does not know.
const std::string& user_name(uint32_t uid);
const std::string& group_name(uint32_t gid);

// What Slurm's two records of a job spell alike.
template <typename Job>
Run common_facts(const Job& job) {
  Run run;
  if (job.array_job_id != 0) run.array_job_id = job.array_job_id;
  if (job.array_job_id != 0 && job.array_task_id != NO_VAL) run.array_task_id = job.array_task_id;
  if (job.het_job_id != 0 && job.het_job_id != NO_VAL) {
    run.het_job_id = job.het_job_id;
    run.het_job_offset = job.het_job_offset;
  }
  run.account = text_of(job.account);
  run.partition = text_of(job.partition);
  run.reservation_name = text_of(job.resv_name);
  run.nodes = text_of(job.nodes);
  return run;
}

void carry_text(Run& run, const char* key, const std::string& text);

// Adds "run": its job record, with an @end even if it is live, so that run_from_json reads it.
void add_run(json::Builder& out, const Run& run);

}  // namespace gpuidx::libslurm
