#pragma once

// The bytes of a spool segment. doc/internals/spool.md describes them.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <vector>
#include "base/utc.h"

namespace gpuidx::spool {

constexpr size_t kMaxPayload = size_t{32} << 20;
constexpr size_t kMaxFraming = 64;

struct Frame {
  uint64_t number = 0;  // counts from 0 in each segment, so a gap tells how many were lost
  Time time = 0;        // when the record was first spooled
  std::string_view payload;

  // A frame without a payload closes its segment.
  bool is_seal() const { return payload.empty(); }
};

// The payload must hold no control character, which JSON on one line never does.
// The result lies in `buffer`, which a caller can reuse.
std::string_view encode(const Frame& frame, std::vector<char>& buffer);

// A part of a segment: one frame, or damaged bytes.
struct Piece {
  size_t size = 0;
  std::optional<Frame> frame;
};

// The piece that `bytes` begin with. Nothing if it may go on beyond them, unless `at_end`.
std::optional<Piece> next_piece(std::string_view bytes, bool at_end);

// How many frames these damaged bytes seem to have held, where no later frame's number tells.
uint64_t count_torn(std::string_view bytes);

}  // namespace gpuidx::spool
