#include "base/host_list.h"

#include <algorithm>
#include <tuple>

#include "base/error.h"

namespace gpuidx {
namespace {

constexpr size_t kMaxDigits = 18;  // fits an int64

std::string padded(int64_t number, size_t width) { return fmt::format("{:0{}}", number, width); }

// "01-03,7" gives 01, 02, 03, 7.
Strings expand_ranges(std::string_view ranges, size_t room) {
  Strings numbers;
  for (const std::string_view range : split(ranges, ',')) {
    const size_t dash = range.find('-');
    const std::string_view low = range.substr(0, dash);
    const auto first = to_integer(low);
    const auto last = dash == std::string_view::npos ? first : to_integer(range.substr(dash + 1));
    if (!first || !last || *last < *first || low.size() > kMaxDigits) {
      fail("'{:.40}' is not a range", range);
    }
    if (static_cast<uint64_t>(*last - *first) >= room - numbers.size()) {
      fail("it names more than {} hosts", kMaxHosts);
    }
    for (int64_t i = 0; i <= *last - *first; ++i) numbers.push_back(padded(*first + i, low.size()));
  }
  if (numbers.empty()) fail("a range is empty");
  return numbers;
}

Strings expand_pattern(std::string_view pattern, size_t room) {
  Strings names{""};
  while (!pattern.empty()) {
    Strings endings;
    if (pattern[0] == '[') {
      const size_t close = pattern.find(']');
      if (close == std::string_view::npos) fail("a bracket is not closed");
      endings = expand_ranges(pattern.substr(1, close - 1), room / names.size());
      pattern.remove_prefix(close + 1);
    } else {
      endings.emplace_back(pattern.substr(0, pattern.find('[')));
      if (contains(endings[0], ']')) fail("a bracket is not opened");
      pattern.remove_prefix(endings[0].size());
    }
    if (names[0].size() + endings[0].size() > kMaxHostName) {
      fail("a name is longer than {} bytes", kMaxHostName);
    }
    Strings longer;
    longer.reserve(names.size() * endings.size());
    for (const std::string& name : names) {
      for (const std::string& ending : endings) longer.push_back(name + ending);
    }
    names = std::move(longer);
  }
  return names;
}

struct NumberedHost {
  std::string prefix;
  std::string_view digits;

  explicit NumberedHost(std::string_view name) {
    size_t cut = name.find_last_not_of("0123456789") + 1;
    if (name.size() - cut > kMaxDigits) cut = name.size();
    prefix = name.substr(0, cut);
    digits = name.substr(cut);
  }

  bool operator<(const NumberedHost& other) const {
    if (prefix != other.prefix) return natural_less(prefix, other.prefix);
    return std::tuple(digits.size(), digits) < std::tuple(other.digits.size(), other.digits);
  }

  bool shares_brackets(const NumberedHost& other) const {
    return prefix == other.prefix && !digits.empty() && !other.digits.empty();
  }
};

using HostIterator = std::vector<NumberedHost>::const_iterator;

std::string fold_numbers(HostIterator next, HostIterator end) {
  Strings ranges;
  while (next != end) {
    const std::string_view low = next->digits;
    std::string_view high = low;
    while (++next != end && next->digits == padded(*to_integer(high) + 1, low.size())) {
      high = next->digits;
    }
    ranges.push_back(low == high ? std::string(low) : fmt::format("{}-{}", low, high));
  }
  return join(ranges, ",");
}

}  // namespace

Strings expand_hosts(std::string_view text) {
  Strings hosts;
  std::string list(text);
  std::replace_if(
      list.begin(), list.end(), [](char c) { return c == ' ' || c == '\t' || c == '\n'; }, ',');
  try {
    for (const std::string& pattern : split_list(list)) {
      if (hosts.size() >= kMaxHosts) fail("it names more than {} hosts", kMaxHosts);
      for (std::string& name : expand_pattern(pattern, kMaxHosts - hosts.size())) {
        hosts.push_back(std::move(name));
      }
    }
  } catch (const Error& error) {
    fail("bad host list '{:.80}': {}", text, error.what());
  }
  return hosts;
}

std::string fold_hosts(Strings hosts) {
  std::sort(hosts.begin(), hosts.end());
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
  std::vector<NumberedHost> numbered(hosts.begin(), hosts.end());
  std::sort(numbered.begin(), numbered.end());
  Strings groups;
  for (auto first = numbered.cbegin(), end = first; first != numbered.cend(); first = end) {
    end = std::find_if_not(first + 1, numbered.cend(),
                           [&](const NumberedHost& host) { return first->shares_brackets(host); });
    groups.push_back(end - first == 1
                         ? fmt::format("{}{}", first->prefix, first->digits)
                         : fmt::format("{}[{}]", first->prefix, fold_numbers(first, end)));
  }
  return join(groups, ",");
}

}  // namespace gpuidx
