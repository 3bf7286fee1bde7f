#include "store/directory/data_file.h"

#include <fcntl.h>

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

// Makes the block that starts at `begin`, from the file's bytes before `end`. A torn last line is
// left out, so the block may cover nothing.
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

}  // namespace

DataFile::DataFile(Kind kind, std::string path) : kind_(kind), path_(std::move(path)) {
  // Writers extend the index after the data, so read in this order it never shows too much.
  index_head_ = read_head<IndexHead>(read_index(0, sizeof(IndexHead)));
  // Opened rather than examined: NFS then renews what it has cached of the file.
  data_ = File::open_if_exists(path_);
  if (data_) {
    status_ = data_->status();
    size_ = status_.st_size;
  } else {
    for (const std::string_view suffix : kCompressedSuffixes) {
      if (const auto file = File::open_if_exists(path_ + std::string(suffix)))
        compressed_path_ = file->path();
    }
  }
  if (index_head_ && index_) {
    const struct stat index_status = index_->status();
    index_size_ = index_status.st_size;
    is_unchanged_ =
        same_time(index_status.st_mtim, status_.st_mtim) && index_head_->summary.end <= size_;
  }
}

std::string DataFile::loss_in(const Window& window) {
  if (index_head_ && !index_head_->summary.touches(window)) return "";
  if (is_compressed()) {
    return compressed_path_ + " is left out; uncompress it, or move it out of the store";
  }
  if (!index_head_ || is_unchanged_ || !lacks_listed_records(index_head_->summary)) return "";
  return fmt::format("{} {}; restore it, or accept the loss with gpuidx setup --rebuild", path_,
                     exists() ? "has lost records that its index lists"
                              : "is gone, with the records that its index lists");
}

// By their number, since an edit may shorten a file and lose nothing.
bool DataFile::lacks_listed_records(const Summary& listed) {
  uint64_t covered = 0;
  int64_t missing = 0;
  for (const Block& block : listed_blocks()) {
    if (block.head.summary.end > listed.end) break;  // written since we looked at the data
    covered = block.head.summary.end;
    missing += block.head.rows;
  }
  if (covered < listed.end && size_ < listed.end) return true;
  // Damaged lines have warnings of their own.
  for (const Block& block : blocks()) missing -= block.head.rows + block.head.summary.damaged_lines;
  return missing > 0;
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

// What the index says, as far as it is sound in itself.
std::vector<Block> DataFile::listed_blocks() {
  std::vector<Block> listed;
  uint64_t covered = 0;
  for (uint64_t position = sizeof(IndexHead); position < index_size_;) {
    const auto head = read_head<BlockHead>(read_index(position, sizeof(BlockHead)));
    if (!head || head->rows > kRowsPerBlock) break;
    const uint64_t next = position + head->offset_of(kColumnCount);
    if (head->summary.begin != covered || head->summary.end <= covered || next > index_size_) break;
    listed.push_back({*head, position, ""});
    covered = head->summary.end;
    position = next;
  }
  return listed;
}

uint64_t DataFile::load_indexed_blocks() {
  uint64_t covered = 0;
  for (Block& block : listed_blocks()) {
    const uint64_t end = block.head.summary.end;
    if (end > size_) break;
    if (!is_unchanged_ && checksum(read(covered, end - covered)) != block.head.data_checksum) break;
    blocks().push_back(std::move(block));
    covered = end;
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

void DataFile::rebuild_index() {
  index_size_ = 0;
  blocks_.reset();
  std::string bytes;
  for (const Block& block : blocks()) bytes += block.scanned;
  const std::string path = index_path(path_);
  replace_file(path, write_head(IndexHead{0, kIndexVersion, summary()}) + bytes,
               (status_.st_mode & 0666) | S_IWUSR);
  stamp(File(path, O_RDONLY | O_NOFOLLOW), status_.st_mtim);
}

bool DataFile::belies_its_label() {
  const std::string_view node = labelled_node(path_);
  if (node.empty()) return false;
  for (Block& block : blocks()) {
    const std::string terms = column(block, kNodeTerms);
    for (size_t i = 0; i < terms.size() / sizeof(Term); ++i) {
      if (without_row(item_at<Term>(terms, i)) != term_of(node)) return true;
    }
  }
  return false;
}

Summary DataFile::summary() {
  Summary whole;
  for (const Block& block : blocks()) whole.extend(block.head.summary);
  return whole;
}

void DataFile::close() {
  data_.reset();
  index_.reset();
}

const File& DataFile::data() {
  if (!data_ && data_.emplace(path_, O_RDONLY).status().st_ino != status_.st_ino) {
    data_.reset();
    fail("{} was replaced while it was being read; ask again", path_);
  }
  return data_.value();
}

std::string DataFile::read_index(uint64_t position, size_t size) {
  try {
    return (index_ ? *index_ : index_.emplace(index_path(path_), O_RDONLY)).read_at(position, size);
  } catch (const Error&) {
    return "";  // the lines will do
  }
}

}  // namespace gpuidx::directory
