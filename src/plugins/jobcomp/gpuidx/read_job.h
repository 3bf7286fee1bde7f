#pragma once

// Copies slurmctld's view of a job into plain values. Runs under the scheduler's job lock.

#include "delivery/plugin_options.h"
#include "plugins/jobcomp/gpuidx/spool_line.h"
#include "record/run.h"

#include "plugins/jobcomp/gpuidx/slurm_api.h"

namespace gpuidx::slurm {

// What the rest of the hook needs to know of a run.
struct RunOutline {
  RunState state;
  bool has_nodes = false;
  Time submit = 0;
  Time start = 0;  // of a RESIZING run: when its job started
  Time end = 0;
  Strings problems;  // for `incomplete`
};

// Writes all but the start, the GPUs, `incomplete`, and what the sender derives. Throws Error if
// the job is not laid out as our headers say.
RunOutline read_job(const job_record_t& job, const PluginOptions& options, SpoolLine& out);

// Whether the job's nodes were allocated and also used.
bool has_run(const job_record_t& job);

// Sets the run's gpu_alloc, or leaves it unknown, and notes in `incomplete` what was not readable.
// `was_resized` is about resizes before this run.
void read_gpus(const job_record_t& job, bool was_resized, Run& run);

// The shortcut for the usual jobs: those without GPUs, and those with the same whole GPUs on their
// only node or on each of many. For any other it writes nothing, and returns false.
bool write_plain_gpus(const job_record_t& job, SpoolLine& out);

}  // namespace gpuidx::slurm
