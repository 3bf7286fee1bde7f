#include "store/directory/data_file.h"

#include <fcntl.h>

#include <cerrno>

#include "store/directory/scan.h"
#include "store/directory/store_root.h"

namespace gpuidx::directory {

DataFile::DataFile(Kind kind, std::string path) : kind_(kind), path_(std::move(path)) {
  // Opened rather than examined: NFS then renews what it has cached of the file.
  data_ = File::open_if_exists(path_);
  if (!data_) return;
  const struct stat status = data_->status();
  size_ = status.st_size;
  index_head_ = read_head<IndexHead>(read_index(0, sizeof(IndexHead)));
  if (index_head_ && index_) {
    const struct stat index_status = index_->status();
    index_size_ = index_status.st_size;
    is_unchanged_ =
        same_time(index_status.st_mtim, status.st_mtim) && index_head_->summary.end <= size_;
  }
  close();
}

bool DataFile::is_outside(const Window& window) const {
  if (!is_unchanged_ || !index_head_) return false;
  const Summary& summary = index_head_->summary;
  return summary.end == size_ && summary.damaged_lines == 0 && !summary.touches(window);
}

std::vector<Block>& DataFile::blocks() {
  if (blocks_) return *blocks_;
  std::vector<Block>& blocks = blocks_.emplace();
  for (uint64_t covered = load_indexed_blocks(); covered < size_;) {
    Block block = scan(covered, size_);
    if (block.head.summary.end == covered) break;
    covered = block.head.summary.end;
    blocks.push_back(std::move(block));
  }
  return blocks;
}

uint64_t DataFile::load_indexed_blocks() {
  uint64_t covered = 0;
  for (uint64_t position = sizeof(IndexHead); position < index_size_;) {
    const auto head = read_head<BlockHead>(read_index(position, sizeof(BlockHead)));
    if (!head || head->rows > kRowsPerBlock) break;
    const Summary& summary = head->summary;
    const uint64_t next = position + head->offset_of(kColumnCount);
    if (summary.begin != covered || summary.end <= covered || summary.end > size_) break;
    if (next > index_size_) break;
    if (!is_unchanged_ && checksum(read(covered, summary.end - covered)) != head->data_checksum) {
      break;
    }
    blocks().push_back({*head, position, ""});
    covered = summary.end;
    position = next;
  }
  return covered;
}

Block DataFile::scan(uint64_t begin, uint64_t end) {
  std::string bytes = scan_block(kind_, data(), begin, end).bytes();
  return {item_at<BlockHead>(bytes), 0, std::move(bytes)};
}

std::string DataFile::column(Block& block, Column column) {
  if (block.scanned.empty()) {
    std::string bytes =
        read_index(block.position + block.head.offset_of(column), block.head.sizes[column]);
    if (checksum(bytes) == block.head.checksums[column]) return bytes;
    // Damaged, or the last block, which its writer has since replaced with a longer one.
    Block again = scan(block.head.summary.begin, block.head.summary.end);
    if (again.head.data_checksum != block.head.data_checksum) {
      fail("{} has changed under its index; try again, or run gpuidx setup --rebuild", path_);
    }
    block = std::move(again);
  }
  return block.scanned.substr(block.head.offset_of(column), block.head.sizes[column]);
}

std::string DataFile::read(uint64_t offset, size_t size) { return data().read_at(offset, size); }

bool DataFile::has_whole_index() {
  if (!is_unchanged_) return false;
  for (Block& block : blocks()) {
    for (int each = 0; each < kColumnCount; ++each) column(block, static_cast<Column>(each));
    if (!block.scanned.empty()) return false;
  }
  return true;
}

void DataFile::close() {
  data_.reset();
  index_.reset();
}

const File& DataFile::data() { return data_ ? *data_ : data_.emplace(path_, O_RDONLY); }

std::string DataFile::read_index(uint64_t position, size_t size) {
  try {
    return (index_ ? *index_ : index_.emplace(index_path(path_), O_RDONLY)).read_at(position, size);
  } catch (const Error&) {
    return "";  // the lines will do
  }
}

}  // namespace gpuidx::directory
