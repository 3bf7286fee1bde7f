#pragma once

// What spank_gpuidx.so and the collector share, beside the holds in a node's jobs directory.

#include <cstdint>

namespace gpuidx::node {

// Slurm's numbers for the steps that srun does not count.
constexpr uint32_t kInteractiveStep = 0xfffffffa;
constexpr uint32_t kBatchStep = 0xfffffffb;
constexpr uint32_t kExternStep = 0xfffffffc;

// From the collector: a line "IDX PATH" for each GPU whose device file is known.
constexpr const char* kDeviceList = ".devices";

// From the plugin: a line for each step that has ended, with tabs between
//   kStepLineMark, the name of the job's hold, the job, the step, the user, start, end, GPUs,
//   then the first failed task's wait status, end in milliseconds, rank and GPUs, and "end".
// Writers hold a shared flock. The collector renames the file, and reads it once it has it alone.
constexpr const char* kStepLog = ".steps";
constexpr const char* kStepLineMark = "step1";

// Steps that succeed stop at half of this, which leaves room for those that fail.
constexpr int64_t kMaxStepLog = 16 << 20;

}  // namespace gpuidx::node
