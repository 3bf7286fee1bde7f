#pragma once

// Copies slurmctld's view of a job into plain values. Runs under the scheduler's job lock.

#include "base/json.h"
#include "delivery/plugin_options.h"
#include "record/run.h"

#include "plugins/jobcomp/gpuidx/slurm_api.h"

namespace gpuidx::slurm {

// Everything but the GPUs and the id. Fields that a Run has no member for are added to the open
// object of `out`. A RESIZING run starts when its job did. Throws Error if the job is not laid out
// as our headers say.
Run read_job(const job_record_t& job, const PluginOptions& options, json::Builder& out);

// Whether the job's nodes were allocated and also used.
bool has_run(const job_record_t& job);

// Sets the run's gpu_alloc, or leaves it unknown, and notes in `incomplete` what was not readable.
// `was_resized` is about resizes before this run.
void read_gpus(const job_record_t& job, bool was_resized, Run& run);

// What a job of many nodes holds on its first, if it holds just that on every one of them.
std::optional<GpuHold> hold_of_each_node(const job_record_t& job);

}  // namespace gpuidx::slurm
