#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace gpuidx {

constexpr size_t kMaxHosts = 1 << 20;
constexpr size_t kMaxHostName = 255;

// Expands Slurm's "gpu[01-04,07],rack[1-2]n[1-2]" in the order written. Throws Error on bad
// syntax and past the limits above.
Strings expand_hosts(std::string_view text);

// Sorts, drops repeats and folds into ranges.
std::string fold_hosts(Strings hosts);

}  // namespace gpuidx
