#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "record/gpu.h"

namespace gpuidx {

// The comment with a word like gpus=n1:0,2,n2:1 at its end. The word stays near 1,000 bytes: a long
// list is folded, and if need be cut, which a final + shows.
//
// A site may write such words too. So one is taken out only if the job has had an earlier run, and
// then only the last that begins with the name of a node.
std::string with_gpus_word(std::string_view comment, const GpuAllocation& allocation,
                           bool has_earlier_run, const std::function<bool(std::string)>& is_node);

}  // namespace gpuidx
