#include "base/index_list.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace gpuidx {

Indices parse_indices(std::string_view text, uint32_t limit) {
  std::vector<std::pair<uint32_t, uint32_t>> ranges;
  for (const std::string_view piece : split(text, ',')) {
    const size_t dash = piece.find('-');
    const auto first = to_uint32(piece.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first : to_uint32(piece.substr(dash + 1));
    if (!first || !last || *last < *first) fail("'{:.80}' is not a list like 0,2-3", text);
    if (*last > limit) fail("{} in '{:.80}' is above the limit of {}", *last, text, limit);
    ranges.emplace_back(*first, *last);
  }
  if (ranges.empty()) fail("an empty text is not a list like 0,2-3");
  // Merged before they are expanded, so repeating a wide range costs nothing.
  std::sort(ranges.begin(), ranges.end());
  Indices indices;
  uint64_t next = 0;
  for (const auto& [first, last] : ranges) {
    for (next = std::max<uint64_t>(next, first); next <= last; ++next) indices.push_back(next);
  }
  return indices;
}

std::string format_indices(const Indices& indices) {
  std::string text;
  for (size_t first = 0, last = 0; first < indices.size(); first = ++last) {
    while (last + 1 < indices.size() && indices[last + 1] == indices[last] + 1) ++last;
    if (first > 0) text += ',';
    text += std::to_string(indices[first]);
    if (last > first) text.append("-").append(std::to_string(indices[last]));
  }
  return text;
}

}  // namespace gpuidx
