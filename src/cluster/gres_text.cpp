#include "cluster/gres_text.h"

#include "base/error.h"
#include "record/gpu.h"

namespace gpuidx {
namespace {

std::optional<uint64_t> parse_gres_count(std::string_view text) {
  const size_t suffix = text.empty() ? text.npos : std::string_view("KMG").find(upper(text).back());
  if (suffix != text.npos) text.remove_suffix(1);
  const std::optional<uint32_t> count = to_uint32(text);
  if (!count) return std::nullopt;
  return uint64_t{*count} << (suffix == text.npos ? 0 : 10 * (suffix + 1));
}

void read_index_list(std::string_view list, size_t limit, GresItem& item) {
  item.has_indices = true;
  if (list.size() >= limit) list = list.substr(0, list.rfind(','));
  if (!list.empty() && list != "N/A") item.indices = parse_indices(list);
}

void read_portions(std::string_view list, GresItem& item) {
  for (const std::string_view piece : split(list, ',')) {
    const size_t slash = piece.find('/');
    // A dash stands for a GPU that is held whole.
    const auto used = starts_with(piece, "-") ? 0 : to_uint32(piece.substr(0, slash));
    const auto total = to_uint32(piece.substr(slash + 1));
    if (slash == piece.npos || !used || !total) fail("'{:.40}' is not like 2/4", piece);
    item.portions.push_back({*used, *total});
  }
}

std::optional<GresItem> parse_gres_item(std::string_view text, size_t index_list_bytes) {
  // Before 23.11 a missing type is printed as "(null)".
  const size_t open = ends_with(text, ")") ? text.rfind('(') : text.npos;
  const std::string_view detail =
      open == text.npos ? "" : text.substr(open + 1, text.size() - open - 2);
  std::vector<std::string_view> words = split(text.substr(0, open), ':');
  words.erase(std::remove(words.begin(), words.end(), "no_consume"), words.end());
  if (words.empty() || !contains(Strings{"gpu", "shard", "mps"}, words[0])) return std::nullopt;
  GresItem item;
  item.name = words[0];
  std::optional<uint64_t> count;
  if (starts_with(detail, "CNT:")) {
    count = parse_gres_count(detail.substr(4));
    if (!count) fail("'{:.40}' is not a count", detail);
  } else if (words.size() > 1 && (count = parse_gres_count(words.back()))) {
    words.pop_back();
  }
  item.count = count.value_or(1);
  if (!item.is_shared() && item.count > kMaxGpuIndex + 1) fail("'{:.40}' is too many GPUs", text);
  if (words.size() > 1 && words[1] != "(null)") item.type = words[1];
  if (starts_with(detail, "IDX:")) {
    read_index_list(detail.substr(4), index_list_bytes, item);
  } else if (contains(detail, '/')) {
    read_portions(detail, item);
  }
  return item;
}

}  // namespace

std::vector<GresItem> parse_gres(std::string_view text, size_t index_list_bytes) {
  std::vector<GresItem> items;
  for (const std::string& piece : split_list(text)) {
    if (auto item = parse_gres_item(piece, index_list_bytes)) items.push_back(std::move(*item));
  }
  return items;
}

}  // namespace gpuidx
