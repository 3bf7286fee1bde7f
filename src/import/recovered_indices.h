#pragma once

#include <optional>

#include "record/run.h"
#include "record/usage.h"

// Where else the indices of an imported run can be found. Each gives what with_allocation takes,
// and nothing unless it accounts for exactly the GPUs that the run is known to have had.

namespace gpuidx {

// The last word of an AdminComment that starts with "gpus="; empty if there is none.
std::string_view gpus_word_of(std::string_view comment);

std::optional<Run> allocation_in_word(const Run& run, std::string_view gpus_word);

// `records` are the collectors' of the run's job id.
std::optional<Run> allocation_in_usage(const Run& run, const std::vector<Usage>& records);

}  // namespace gpuidx
