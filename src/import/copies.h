#pragma once

#include "record/run.h"
#include "record/usage.h"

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

// The JSON of the field "jobstats", from Jobstats' "JS1:" word in an AdminComment; empty without
// one, or for one that names no GPU. Throws Error for one that is damaged.
std::string read_jobstats(std::string_view comment);

// The last word of an AdminComment that starts with "gpus="; empty if there is none.
std::string_view gpus_word_of(std::string_view comment);

Run with_indices_of_word(const Run& run, std::string_view gpus_word);

// `records` are the collectors' of the run's job id.
Run with_indices_of_usage(const Run& run, const std::vector<Usage>& records);

}  // namespace gpuidx
