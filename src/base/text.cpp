#include "base/text.h"

#include <fmt/core.h>
#include <fmt/ranges.h>
#include <utf8cpp/utf8.h>

#include <cctype>
#include <charconv>
#include <cstring>

namespace gpuidx {
namespace {

bool is_control(uint32_t code) { return code < 0x20 || (code >= 0x7f && code < 0xa0); }

bool reorders_text(uint32_t code) {
  return (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

template <typename Number>
std::optional<Number> to_number(std::string_view text) {
  Number value{};
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

}  // namespace

std::string valid_utf8(std::string_view bytes) {
  return utf8::is_valid(bytes) ? std::string(bytes) : utf8::replace_invalid(bytes);
}

std::string printable(std::string_view bytes, std::string_view control_prefix) {
  const auto is_plain = [](unsigned char byte) { return byte >= ' ' && byte <= '~'; };
  if (std::all_of(bytes.begin(), bytes.end(), is_plain)) return std::string(bytes);
  const std::string text = valid_utf8(bytes);
  std::string shown;
  for (auto next = text.begin(); next != text.end();) {
    const auto first = next;
    const uint32_t code = utf8::unchecked::next(next);
    if (is_control(code)) {
      shown += fmt::format("{}{:02x}", control_prefix, code);
    } else if (reorders_text(code)) {
      shown += fmt::format("\\u{:04x}", code);
    } else {
      shown.append(first, next);
    }
  }
  return shown;
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

std::string upper(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return result;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return text.substr(0, 0);
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string_view without_bom(std::string_view text) {
  return utf8::starts_with_bom(text) ? text.substr(sizeof utf8::bom) : text;
}

bool starts_with(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}

bool ends_with(std::string_view text, std::string_view suffix) {
  return text.size() >= suffix.size() && text.substr(text.size() - suffix.size()) == suffix;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  if (text.empty()) return pieces;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

Strings split_list(std::string_view text) {
  Strings pieces;
  size_t first = 0;
  int depth = 0;
  for (size_t i = 0; i <= text.size(); ++i) {
    if (i == text.size() || (text[i] == ',' && depth <= 0)) {
      const std::string_view piece = trim(text.substr(first, i - first));
      if (!piece.empty()) pieces.emplace_back(piece);
      first = i + 1;
    } else if (text[i] == '[' || text[i] == '(') {
      ++depth;
    } else if (text[i] == ']' || text[i] == ')') {
      --depth;
    }
  }
  return pieces;
}

std::string join(const Strings& pieces, std::string_view separator) {
  return fmt::format("{}", fmt::join(pieces, separator));
}

std::string with_thousands(std::string number) {
  size_t digits = std::min(number.size(), number.find_first_not_of("0123456789"));
  while (digits > 3) number.insert(digits -= 3, ",");
  return number;
}

std::string counted(size_t count, const char* noun) {
  return with_thousands(std::to_string(count)) + " " + noun + (count == 1 ? "" : "s");
}

std::optional<int64_t> to_integer(std::string_view text) { return to_number<int64_t>(text); }

std::optional<uint32_t> to_uint32(std::string_view text) { return to_number<uint32_t>(text); }

bool natural_less(const std::string& a, const std::string& b) {
  const int order = strverscmp(a.c_str(), b.c_str());
  return order != 0 ? order < 0 : a < b;
}

bool is_plain(const std::string& name) {
  const auto is_plain_byte = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  return !name.empty() && name[0] != '-' && upper(name) != "ALL" &&
         std::all_of(name.begin(), name.end(), is_plain_byte);
}

uint64_t stable_hash(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return hash;
}

}  // namespace gpuidx
