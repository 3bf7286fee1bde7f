#include "plugins/jobcomp/gpuidx/admin_comment.h"

#include <map>

#include "base/host_list.h"

namespace gpuidx {
namespace {

constexpr std::string_view kPrefix = "gpus=";
constexpr size_t kMaxPlainNodes = 8;
constexpr size_t kMaxWord = 1000;

// A site's own "gpus=4" or "gpus=a100:many" is not.
bool is_our_word(std::string_view word) {
  if (!starts_with(word, kPrefix)) return false;
  const size_t colon = word.rfind(':');
  if (ends_with(word, "+")) word.remove_suffix(1);
  if (word == kPrefix) return true;
  return colon != std::string_view::npos && colon + 1 < word.size() &&
         word.find_first_not_of("0123456789,-", colon + 1) == std::string_view::npos;
}

Strings list_items(const GpuAllocation& allocation) {
  std::map<std::string, Indices, decltype(&natural_less)> by_node(natural_less);
  for (const GpuHold& hold : allocation) {
    if (hold.indices.empty()) continue;
    Indices& indices = by_node[hold.node];
    indices.insert(indices.end(), hold.indices.begin(), hold.indices.end());
    std::sort(indices.begin(), indices.end());
  }
  Strings items;
  std::map<Indices, Strings> alike;
  for (const auto& [node, indices] : by_node) {
    if (by_node.size() <= kMaxPlainNodes) {
      items.push_back(node + ":" + format_indices(indices));
    } else {
      alike[indices].push_back(node);
    }
  }
  for (const auto& [indices, nodes] : alike) {
    for (const std::string& hosts : split_list(fold_hosts(nodes))) {
      items.push_back(hosts + ":" + format_indices(indices));
    }
  }
  return items;
}

std::string gpus_word(const GpuAllocation& allocation) {
  std::string list;
  for (const std::string& item : list_items(allocation)) {
    if (list.size() + item.size() >= kMaxWord) return std::string(kPrefix) + list + "+";
    list += list.empty() ? item : "," + item;
  }
  return list.empty() ? "" : std::string(kPrefix) + list;
}

}  // namespace

std::string with_gpus_word(std::string_view comment, const GpuAllocation& allocation) {
  Strings words;
  for (const std::string_view word : split(comment, ' ')) {
    if (!is_our_word(word)) words.emplace_back(word);
  }
  if (std::string word = gpus_word(allocation); !word.empty()) words.push_back(std::move(word));
  return join(words, " ");
}

}  // namespace gpuidx
