#pragma once

#include <string>

#include "base/json.h"
#include "record/run.h"

namespace gpuidx {

constexpr int kFormat = 1;

// Throws Error if the record was written in a format that this release does not know.
void check_format(const json::Value& record);

// Adds the members of the job record to the open object, without those that derive from gpu_alloc.
void add_run_facts(json::Builder& out, const Run& run);

// The member "gpu_alloc", which allocation records have too. Reading throws Error.
std::string gpu_alloc_json(const GpuAllocation& allocation);
GpuAllocation read_gpu_alloc(const json::Value& record);

// In place of gpu_alloc, for a run that held the same on all its nodes. It is read back as one
// hold for each, which spares the scheduler's hook spelling out thousands.
constexpr std::string_view kEachNodeKey = "each_node";

// The record without its derived fields, as one line.
std::string run_facts_json(const Run& run);

// The whole job record, as one line.
std::string run_to_json(const Run& run);

// Reads a job record, or a document of the stock plugin, and fills in a missing run_id. Derived
// fields are not read. `default_cluster` serves where the record names none. Throws Error.
Run run_from_json(const json::Value& record, const std::string& default_cluster = "");

// The same without Run::carried, which is most of the work.
Run brief_run_from_json(const json::Value& record, const std::string& default_cluster = "");

// For a run that started. Before 25.05, jobcomp plugins write every partition that the job asked
// for, with the one that it got in front.
void keep_partition_that_ran(Run& run);

// The stock plugin gives a RESIZING run no start of its own, and run_from_json takes the job's.
// Given all such runs of a job in the order written, this moves each later one's start to the
// resize before it, and renews its id.
void chain_stock_resizes(std::vector<Run>& runs);

// What Jobstats measured of one card. It goes by the N of /dev/nvidiaN, which is not Slurm's IDX,
// so it is never joined to a Gpu.
struct JobstatsGpu {
  std::string node;
  uint32_t device_minor = 0;
  std::optional<double> util_mean;
  std::optional<int64_t> mem_max_bytes;
};

// From the job record's field "jobstats". Throws Error.
std::vector<JobstatsGpu> jobstats_of(const Run& run);

}  // namespace gpuidx
