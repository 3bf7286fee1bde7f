#include "plugins/jobcomp/gpuidx/admin_comment.h"

#include <map>

#include "base/error.h"
#include "base/host_list.h"

namespace gpuidx {
namespace {

constexpr std::string_view kPrefix = "gpus=";
constexpr size_t kMaxPlainNodes = 8;
constexpr size_t kMaxWord = 1000;

bool could_be_ours(std::string_view word, const std::function<bool(std::string)>& is_node) {
  if (word == "gpus=+") return true;
  if (!starts_with(word, kPrefix) || word.size() > kPrefix.size() + kMaxWord + 1) return false;
  word.remove_prefix(kPrefix.size());
  if (ends_with(word, "+")) word.remove_suffix(1);
  const size_t colon = word.rfind(':');
  if (colon == std::string_view::npos || colon + 1 == word.size() ||
      word.find_first_not_of("0123456789,-", colon + 1) != std::string_view::npos) {
    return false;
  }
  try {
    const Strings nodes = expand_hosts(word.substr(0, word.find(':')));
    return !nodes.empty() && is_node(nodes[0]);
  } catch (const Error&) {
    return false;
  }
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

std::string with_gpus_word(std::string_view comment, const GpuAllocation& allocation,
                           bool has_earlier_run, const std::function<bool(std::string)>& is_node) {
  const std::string ours = gpus_word(allocation);
  const auto parts = split(comment, ' ');
  Strings words(parts.begin(), parts.end());
  // The very same word is there if Slurm reports a run twice.
  const auto earlier = std::find_if(words.rbegin(), words.rend(), [&](const std::string& word) {
    return has_earlier_run ? could_be_ours(word, is_node) : !word.empty() && word == ours;
  });
  if (earlier != words.rend()) words.erase(std::prev(earlier.base()));
  if (!ours.empty()) words.push_back(ours);
  return join(words, " ");
}

}  // namespace gpuidx
