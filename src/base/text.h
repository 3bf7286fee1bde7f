#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuidx {

using Strings = std::vector<std::string>;

// Each invalid sequence becomes U+FFFD.
std::string valid_utf8(std::string_view bytes);

// Safe for a terminal or a log line: control and text-direction codes are spelled out, as \x1b.
std::string printable(std::string_view bytes, std::string_view control_prefix = "\\x");

std::string lower(std::string_view text);
std::string upper(std::string_view text);
std::string_view trim(std::string_view text);
std::string_view without_bom(std::string_view text);
bool starts_with(std::string_view text, std::string_view prefix);
bool ends_with(std::string_view text, std::string_view suffix);

// Keeps empty pieces, but empty text has none. The pieces point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);

// Splits at commas outside brackets and parentheses, trims, and drops empty pieces.
Strings split_list(std::string_view text);

std::string join(const Strings& pieces, std::string_view separator);

// "1234567.5 h" as "1,234,567.5 h"
std::string with_thousands(std::string number);

// "1 run", "2,000 runs"
std::string counted(size_t count, const char* noun);

// The whole text as a decimal number, or nothing.
std::optional<int64_t> to_integer(std::string_view text);
std::optional<uint32_t> to_uint32(std::string_view text);

// Orders runs of digits by value, so n2 comes before n10.
bool natural_less(const std::string& a, const std::string& b);

// Neither the shell nor Slurm's host lists can make anything else of the name.
bool is_plain(const std::string& name);

// FNV-1a. Stored in files, so it must never change.
uint64_t stable_hash(std::string_view text);

template <typename Container, typename Value>
bool contains(const Container& container, const Value& value) {
  return std::find(std::begin(container), std::end(container), value) != std::end(container);
}

// An empty set allows everything.
template <typename Set, typename Value>
bool allows(const Set& wanted, const Value& value) {
  return wanted.empty() || wanted.count(value) != 0;
}

template <typename Item, typename Predicate>
void drop_if(std::vector<Item>& items, const Predicate& is_dropped) {
  items.erase(std::remove_if(items.begin(), items.end(), is_dropped), items.end());
}

}  // namespace gpuidx
