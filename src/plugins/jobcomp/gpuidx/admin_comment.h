#pragma once

#include <string>
#include <string_view>

#include "record/gpu.h"

namespace gpuidx {

// The comment with a word like gpus=n1:0,2,n2:1 at its end, in place of any earlier one. The word
// stays near 1,000 bytes: a long list is folded, and if need be cut, which a final + shows.
std::string with_gpus_word(std::string_view comment, const GpuAllocation& allocation);

}  // namespace gpuidx
