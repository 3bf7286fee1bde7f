#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gpuidx {

using Indices = std::vector<uint32_t>;

constexpr uint32_t kMaxGpuIndex = 65535;

// Reads "0,2-3" into ascending, distinct numbers. Throws Error on anything else, or above `limit`.
Indices parse_indices(std::string_view text, uint32_t limit = kMaxGpuIndex);

// The reverse; `indices` must be ascending and distinct.
std::string format_indices(const Indices& indices);

}  // namespace gpuidx
