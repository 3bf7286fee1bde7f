#pragma once

#include "record/run.h"
#include "record/usage.h"

// What an AdminComment or the collectors add to an imported run. Indices are taken only if they
// account for exactly the GPUs that the run is known to have had.

namespace gpuidx {

// The JSON of the field "jobstats", from Jobstats' "JS1:" word in an AdminComment; empty without
// one, or for one that names no GPU. Throws Error for one that is damaged.
std::string read_jobstats(std::string_view comment);

// The last word of an AdminComment that starts with "gpus="; empty if there is none.
std::string_view gpus_word_of(std::string_view comment);

Run with_indices_of_word(const Run& run, std::string_view gpus_word);

// `records` are the collectors' of the run's job id.
Run with_indices_of_usage(const Run& run, const std::vector<Usage>& records);

}  // namespace gpuidx
