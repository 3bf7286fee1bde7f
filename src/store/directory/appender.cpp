#include "store/directory/appender.h"

#include <fcntl.h>
#include <unistd.h>

namespace gpuidx::directory {
namespace {

// Bounds what a reader has to checksum when it meets a file between its data and its index.
constexpr uint64_t kMaxFileSize = 64 << 20;

// Other accounts may be allowed to write in the same directory.
constexpr int kWriteOwnFile = O_WRONLY | O_NOFOLLOW;

void write_at(const File& file, uint64_t position, std::string_view bytes) {
  if (lseek(file.descriptor(), static_cast<off_t>(position), SEEK_SET) < 0) {
    fail_errno("seek in", file.path());
  }
  file.write(bytes);
}

}  // namespace

Appender::Appender(std::string directory, std::string_view suffix)
    : directory_(std::move(directory)),
      path_(fmt::format("{}/{}{}", directory_, unique_name(), suffix)) {}

bool Appender::can_continue() const {
  const uint64_t size = last_block_.summary().end;
  struct stat data {};
  struct stat index {};
  const bool keeps_full_blocks =
      summary_.end == 0 || (stat(index_path(path_).c_str(), &index) == 0 &&
                            static_cast<uint64_t>(index.st_size) >= last_block_position_);
  return size < kMaxFileSize && keeps_full_blocks && stat(path_.c_str(), &data) == 0 &&
         static_cast<uint64_t>(data.st_size) == size && same_time(data.st_mtim, written_);
}

bool Appender::is_last() const {
  const Strings paths = list_data_files(directory_);
  return !paths.empty() && paths.back() == path_;
}

void Appender::append(const StoreRoot& root, const std::vector<NewLine>& lines) {
  std::string text;
  for (const NewLine& line : lines) text.append(line.json) += '\n';
  write_lines(root, text);

  const uint64_t position = last_block_position_;
  std::string blocks;
  std::string_view rest = text;
  for (const auto& [json, row] : lines) {
    last_block_.add(rest.substr(0, json.size() + 1), rest.substr(0, json.size()), row);
    rest.remove_prefix(json.size() + 1);
    if (!last_block_.is_full()) continue;
    blocks += last_block_.bytes();
    last_block_position_ = position + blocks.size();
    summary_.extend(last_block_.summary());
    last_block_ = BlockBuilder(summary_.end);
  }
  if (last_block_.summary().end != summary_.end) blocks += last_block_.bytes();
  try {
    write_index(blocks, position);
  } catch (const Error&) {
    // The records are safe, and readers scan what the index lacks.
  }
}

void Appender::write_lines(const StoreRoot& root, const std::string& text) {
  const bool is_new = last_block_.summary().end == 0;
  if (is_new) root.make(directory_);
  const File data(path_, kWriteOwnFile | (is_new ? O_CREAT | O_EXCL : O_APPEND), kFileMode);
  try {
    data.write(text);
    data.sync();
  } catch (const Error&) {
    if (is_new) unlink(path_.c_str());  // or each retry on a full disk would leave a file
    throw;
  }
  written_ = data.status().st_mtim;
  if (is_new) sync_directory(directory_);
}

void Appender::write_index(const std::string& blocks, uint64_t position) const {
  const File index(index_path(path_), kWriteOwnFile | O_CREAT, kFileMode);
  Summary whole = summary_;
  whole.extend(last_block_.summary());
  write_at(index, position, blocks);
  write_at(index, 0, write_head(IndexHead{0, kIndexVersion, whole}));
  stamp(index, written_);
}

}  // namespace gpuidx::directory
