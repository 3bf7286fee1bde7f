#include "store/directory/block.h"

#include <numeric>

namespace gpuidx::directory {
namespace {

constexpr uint64_t kMaxBlockData = 8 << 20;
constexpr uint64_t kMaxDamageListed = 16;

}  // namespace

void Summary::extend(const Summary& next) {
  end = next.end;
  earliest = std::min(earliest, next.earliest);
  latest = std::max(latest, next.latest);
  damaged_lines += next.damaged_lines;
}

uint64_t BlockHead::offset_of(Column column) const {
  return std::accumulate(sizes.begin(), sizes.begin() + column, uint64_t{sizeof(BlockHead)});
}

BlockBuilder::BlockBuilder(uint64_t begin) { head_.summary.begin = head_.summary.end = begin; }

void BlockBuilder::add(std::string_view line, std::string_view record, const IndexRow& row) {
  Summary& summary = head_.summary;
  const uint64_t offset = summary.end - summary.begin + (record.data() - line.data());
  columns_[kIds] += bytes_of(row.id);
  columns_[kLines] +=
      bytes_of(RowLine{static_cast<uint32_t>(offset), static_cast<uint32_t>(record.size()),
                       RowLine::narrow(row.span.from), RowLine::narrow(row.span.to)});
  for (const auto& [column, term] : row.terms) columns_[column] += bytes_of(term | head_.rows);
  if (row.run) encoder_.add(*row.run, columns_[kDictionary], columns_[kRuns]);
  if (row.usage) encoder_.add(&*row.usage, columns_[kDictionary], columns_[kRuns]);
  summary.earliest = std::min(summary.earliest, row.span.from);
  summary.latest = std::max(summary.latest, row.span.to);
  ++head_.rows;
  skip(line);
}

void BlockBuilder::add_damage(std::string_view line, std::string_view reason) {
  if (++head_.summary.damaged_lines <= kMaxDamageListed) {
    put_number(columns_[kDamage], head_.summary.end);
    put_text(columns_[kDamage], reason);
  }
  skip(line);
}

void BlockBuilder::skip(std::string_view bytes) {
  head_.summary.end += bytes.size();
  head_.data_checksum = checksum(bytes, head_.data_checksum);
}

bool BlockBuilder::is_full() const {
  return head_.rows == kRowsPerBlock || summary().end - summary().begin >= kMaxBlockData;
}

std::string BlockBuilder::bytes() const {
  BlockHead head = head_;
  for (size_t column = 0; column < kColumnCount; ++column) {
    head.sizes[column] = columns_[column].size();
    head.checksums[column] = checksum(columns_[column]);
  }
  std::string bytes = write_head(head);
  bytes.reserve(head.offset_of(kColumnCount));
  for (const std::string& column : columns_) bytes += column;
  return bytes;
}

}  // namespace gpuidx::directory
