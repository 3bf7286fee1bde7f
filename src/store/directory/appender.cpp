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
  const std::optional<File> index = write_lines(root, text);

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
    if (index) write_index(*index, blocks, position);
  } catch (const Error&) {
    // The records are safe, and readers scan what the index lacks.
  }
}

// An editor seals a file, then reads it, then removes its index. So if the file is not sealed once
// the lines are in it, any editor will see them, and the index that is open is no editor's.
std::optional<File> Appender::write_lines(const StoreRoot& root, const std::string& text) {
  const bool is_new = last_block_.summary().end == 0;
  if (is_new) root.make(directory_);
  const auto require_unsealed = [&] {
    if (is_sealed()) throw FileSealed(path_ + " was taken over by gpuidx prune or forget");
  };
  try {
    const File data(path_, kWriteOwnFile | (is_new ? O_CREAT | O_EXCL : O_APPEND), kFileMode);
    require_unsealed();  // root may open it all the same
    data.write(text);
    data.sync();
    written_ = data.status().st_mtim;
  } catch (const Error&) {
    if (!is_new) require_unsealed();
    if (is_new) unlink(path_.c_str());  // or each retry on a full disk would leave a file
    throw;
  }
  if (is_new) sync_directory(directory_);
  std::optional<File> index;
  try {
    index.emplace(index_path(path_), kWriteOwnFile | O_CREAT, kFileMode);
  } catch (const Error&) {
    // Readers scan what the index lacks.
  }
  require_unsealed();
  return index;
}

bool Appender::is_sealed() const {
  // Opened rather than examined: NFS then renews what it has cached of the file.
  const std::optional<File> file = File::open_if_exists(path_);
  return !file || (file->status().st_mode & S_IWUSR) == 0;
}

void Appender::write_index(const File& index, const std::string& blocks, uint64_t position) const {
  Summary whole = summary_;
  whole.extend(last_block_.summary());
  write_at(index, position, blocks);
  write_at(index, 0, write_head(IndexHead{0, kIndexVersion, whole}));
  stamp(index, written_);
}

}  // namespace gpuidx::directory
