#pragma once

#include "record/run.h"

// Imported copies of one run: how they are told, and what they add up to.

namespace gpuidx {

// Reasons in Run::incomplete.
constexpr std::string_view kNoOwnJobid = "imported without JobIDRaw, so jobid is the array's";
constexpr std::string_view kGpusAsRequested =
    "its GPUs are those that it asked for, and an exclusive job may have held more";

// An array task's own id is in JobIDRaw alone. Without it, the array's id stands in.
bool lacks_own_jobid(const Run& run);

// Tells an array task's run from all others without its own job id.
std::string task_key(Run run);

// All that either knows, under the stored one's id. No value gives way to a poorer one, so
// importing the same files again changes nothing.
Run merge_copies(const Run& stored, const Run& incoming);

// With the indices of an allocation record that has its id, if those are better and on its nodes.
Run with_allocation(Run run, const Run& seen);

bool has_indices(const Run& run);

}  // namespace gpuidx
