#pragma once

#include <algorithm>
#include <charconv>
#include <cstring>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/utc.h"

namespace gpuidx {

// One JSON object, for the hook. A hook runs with cold caches, so it costs as much as the code that
// it passes through: plain values are copied here, and all else is left to the JSON library.
// For the same reason its functions are marked hot, which makes the linker put them side by side.
// Keys must be plain ASCII.
class SpoolLine {
 public:
  void start() {
    size_ = 0;
    put("{");
  }

  void raw(std::string_view key, std::string_view json) {
    start_member(key);
    put(json);
  }

  [[gnu::hot, gnu::noinline]] void number(std::string_view key, int64_t value) {
    char digits[20];
    raw(key, {digits, size_t(std::to_chars(digits, std::end(digits), value).ptr - digits)});
  }

  [[gnu::hot, gnu::noinline]] void text(std::string_view key, std::string_view value) {
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
    if (!std::all_of(value.begin(), value.end(), is_plain)) return raw(key, json::quote(value));
    raw(key, "\"");
    put(value);
    put("\"");
  }

  void time(std::string_view key, Time value) {
    if (value != 0) text(key, {utc_characters(value).data(), kUtcLength});
  }

  // The members that follow go into it, until `close`.
  void open(std::string_view key) { raw(key, "{"); }
  void close() { put("}"); }

  // Valid until the next `start`.
  std::string_view finish() {
    close();
    return {bytes_.data(), size_};
  }

 private:
  [[gnu::hot, gnu::noinline]] void put(std::string_view bytes) {
    if (bytes_.size() < size_ + bytes.size()) bytes_.resize(2 * (size_ + bytes.size()));
    std::copy(bytes.begin(), bytes.end(), bytes_.data() + size_);
    size_ += bytes.size();
  }

  [[gnu::hot, gnu::noinline]] void start_member(std::string_view key) {
    put(bytes_[size_ - 1] == '{' ? "\"" : ",\"");
    put(key);
    put("\":");
  }

  std::vector<char> bytes_;
  size_t size_ = 0;
};

}  // namespace gpuidx
