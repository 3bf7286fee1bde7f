#pragma once

// An index file is an IndexHead, then blocks: each a BlockHead and its columns.
// doc/internals/directory-index.md describes it. Blocks follow from the data alone, so any one can
// be made again from its lines.

#include <array>
#include <string>

#include "store/directory/bytes.h"
#include "store/directory/index_row.h"
#include "store/directory/run_codec.h"

namespace gpuidx::directory {

// An index of another version counts as missing. Raise the number for any change in what an index
// holds, other than to the table of a run's fields.
inline const uint32_t kIndexVersion = 3 + row_layout();

// What is known of a part of a data file without reading further.
struct Summary {
  uint64_t begin = 0;
  uint64_t end = 0;
  Time earliest = kEndOfTime;
  Time latest = 0;
  uint64_t damaged_lines = 0;

  bool touches(const Window& window) const { return window.touches(earliest, latest); }
  void extend(const Summary& next);
};

struct IndexHead {
  uint32_t head_checksum = 0;
  uint32_t version = kIndexVersion;
  Summary summary;
};

struct BlockHead {
  uint32_t head_checksum = 0;
  uint32_t version = kIndexVersion;
  Summary summary;
  uint32_t rows = 0;
  uint32_t data_checksum = 0;
  std::array<uint32_t, kColumnCount> sizes{};
  std::array<uint32_t, kColumnCount> checksums{};

  // From the start of the head. That of kColumnCount is the block's size.
  uint64_t offset_of(Column column) const;
};

template <typename Head>
uint32_t checksum_of_head(const Head& head) {
  static_assert(std::has_unique_object_representations_v<Head>, "padding would be stored");
  return checksum(bytes_of(head).substr(sizeof head.head_checksum));
}

template <typename Head>
std::string write_head(Head head) {
  head.head_checksum = checksum_of_head(head);
  return std::string(bytes_of(head));
}

// Nothing unless the bytes start with a sound head of this version.
template <typename Head>
std::optional<Head> read_head(std::string_view bytes) {
  if (bytes.size() < sizeof(Head)) return std::nullopt;
  const auto head = item_at<Head>(bytes);
  const bool is_sound = head.head_checksum == checksum_of_head(head);
  return is_sound && head.version == kIndexVersion ? std::optional(head) : std::nullopt;
}

// Where a row's record is, from the block's first byte, and when it was.
struct RowLine {
  uint32_t offset;
  uint32_t size;
  uint32_t start;
  uint32_t end;

  // Times past 2106 all become the last that fits, which can only widen a search.
  static uint32_t narrow(Time time) { return std::clamp<Time>(time, 0, UINT32_MAX); }
};

// Makes one block from consecutive lines.
class BlockBuilder {
 public:
  explicit BlockBuilder(uint64_t begin);

  // `line` is as it stands in the file, with its line end; `record` is the part of it to parse.
  void add(std::string_view line, std::string_view record, const IndexRow& row);
  void add_damage(std::string_view line, std::string_view reason);
  void skip(std::string_view bytes);

  bool is_full() const;
  const Summary& summary() const { return head_.summary; }

  // The head and the columns. More lines may be added afterwards.
  std::string bytes() const;

 private:
  BlockHead head_;
  std::array<std::string, kColumnCount> columns_;
  RunEncoder encoder_;
};

}  // namespace gpuidx::directory
