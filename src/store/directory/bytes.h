#pragma once

// The index's encodings. Fixed-size values are in the machine's own byte order; an index from a
// machine with the other order fails its checksums and is ignored.

#include <zlib.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "base/error.h"

namespace gpuidx::directory {

inline uint32_t checksum(std::string_view bytes, uint32_t so_far = 0) {
  if (bytes.empty()) return so_far;
  return crc32_z(so_far, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

template <typename Plain>
std::string_view bytes_of(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// The item at `position` in an array of them.
template <typename Plain>
Plain item_at(std::string_view bytes, size_t position = 0) {
  if ((position + 1) * sizeof(Plain) > bytes.size()) fail("the index ends too early");
  Plain value;
  std::memcpy(&value, bytes.data() + position * sizeof value, sizeof value);
  return value;
}

// Seven bits a byte, lowest first.
inline void put_number(std::string& out, uint64_t number) {
  for (; number >= 0x80; number >>= 7) out += static_cast<char>(number | 0x80);
  out += static_cast<char>(number);
}

inline void put_text(std::string& out, std::string_view text) {
  put_number(out, text.size());
  out += text;
}

// Reads what put_number and put_text wrote. Throws Error past the end.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : next_(bytes.data()), end_(next_ + bytes.size()) {}

  bool at_end() const { return next_ == end_; }

  uint64_t number() {
    uint64_t number = 0;
    for (int shift = 0; shift < 64 && next_ != end_; shift += 7) {
      const auto byte = static_cast<uint8_t>(*next_++);
      number |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return number;
    }
    fail("the index ends too early");
  }

  // How many items of at least a byte follow.
  size_t count() {
    const uint64_t count = number();
    if (count > static_cast<size_t>(end_ - next_)) fail("the index ends too early");
    return count;
  }

  std::string_view text() {
    const size_t size = count();
    return {std::exchange(next_, next_ + size), size};
  }

 private:
  const char* next_;
  const char* end_;
};

}  // namespace gpuidx::directory
