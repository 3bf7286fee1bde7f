#include "store/directory/scan.h"

namespace gpuidx::directory {
namespace {

constexpr size_t kScanStep = 256 << 10;

void add_line(Kind kind, std::string_view line, BlockBuilder& block) {
  const std::string_view record = trim(without_bom(line));
  if (record.empty()) return block.skip(line);
  try {
    block.add(line, record, read_index_row(kind, record));
  } catch (const Error& error) {
    const bool is_torn = line.back() != '\n' && line.size() <= kMaxLine;
    if (!is_torn) block.add_damage(line, error.what());
  }
}

}  // namespace

BlockBuilder scan_block(Kind kind, const File& data, uint64_t begin, uint64_t end) {
  BlockBuilder block(begin);
  std::string unread;
  for (uint64_t next = begin; !block.is_full();) {
    const std::string more = data.read_at(next, std::min<uint64_t>(kScanStep, end - next));
    if (more.empty() || unread.size() > kMaxLine + 1) {
      add_line(kind, unread, block);
      break;
    }
    next += more.size();
    size_t searched = unread.size();
    unread += more;
    size_t first = 0;
    while (!block.is_full() && (searched = unread.find('\n', searched)) != std::string::npos) {
      add_line(kind, std::string_view(unread).substr(first, ++searched - first), block);
      first = searched;
    }
    unread.erase(0, first);
  }
  return block;
}

}  // namespace gpuidx::directory
