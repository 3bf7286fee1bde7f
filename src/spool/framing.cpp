#include "spool/framing.h"

#include <zlib.h>

#include <array>
#include <charconv>
#include "base/text.h"

namespace gpuidx::spool {
namespace {

// Marking both ends keeps one damaged byte from costing two frames.
constexpr char kStart = '\x1e';
constexpr char kEnd = '\n';
constexpr size_t kChecksumDigits = 8;

std::array<char, kChecksumDigits> checksum(std::string_view bytes) {
  uLong crc = crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  std::array<char, kChecksumDigits> digits{};
  for (size_t i = kChecksumDigits; i-- > 0; crc /= 16) digits[i] = "0123456789abcdef"[crc % 16];
  return digits;
}

std::optional<int64_t> take_field(std::string_view& text) {
  const size_t space = text.find(' ');
  if (space == std::string_view::npos) return std::nullopt;
  const auto value = to_integer(text.substr(0, space));
  text.remove_prefix(space + 1);
  return value >= 0 ? value : std::nullopt;
}

std::optional<Frame> decode(std::string_view bytes) {
  if (bytes.back() == kEnd) bytes.remove_suffix(1);
  if (bytes.size() <= kChecksumDigits + 2 || bytes[0] != kStart) return std::nullopt;
  std::string_view body = bytes.substr(1 + kChecksumDigits);
  if (const auto digits = checksum(body); !std::equal(digits.begin(), digits.end(), &bytes[1]))
    return std::nullopt;
  body.remove_prefix(1);
  const auto number = take_field(body);
  const auto time = take_field(body);
  if (!number || !time) return std::nullopt;
  return Frame{static_cast<uint64_t>(*number), *time, body};
}

}  // namespace

[[gnu::hot]] std::string_view encode(const Frame& frame, std::vector<char>& buffer) {
  buffer.resize(std::max(buffer.size(), kMaxFraming + frame.payload.size()));
  char* const start = buffer.data();
  char* const body = start + 1 + kChecksumDigits;
  char* next = body;
  for (const uint64_t field : {frame.number, static_cast<uint64_t>(frame.time)}) {
    *next++ = ' ';
    next = std::to_chars(next, start + kMaxFraming, field).ptr;
  }
  *next++ = ' ';
  next = std::copy(frame.payload.begin(), frame.payload.end(), next);
  const auto digits = checksum({body, size_t(next - body)});
  *start = kStart;
  std::copy(digits.begin(), digits.end(), start + 1);
  *next++ = kEnd;
  return {start, size_t(next - start)};
}

std::optional<Piece> next_piece(std::string_view bytes, bool at_end) {
  if (bytes.empty()) return std::nullopt;
  const std::string_view before_next = bytes.substr(0, bytes.find(kStart, 1));
  const size_t end = before_next.find(kEnd);
  const bool is_closed = end != std::string_view::npos;
  if (!is_closed && before_next.size() == bytes.size() && !at_end) return std::nullopt;
  const size_t size = is_closed ? end + 1 : before_next.size();
  return Piece{size, decode(bytes.substr(0, size))};
}

uint64_t count_torn(std::string_view bytes) {
  return std::max<uint64_t>(1, std::count(bytes.begin(), bytes.end(), kStart));
}

}  // namespace gpuidx::spool
