#include "store/directory/data_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "store/directory/store_root.h"

namespace gpuidx::directory {
namespace {

// Tells the file's writer to go on in another; see Appender::write_lines.
constexpr mode_t kSealedMode = 0444;

constexpr char kParkedMark = '~';
constexpr uint64_t kSmallestPiece = 4 << 10;
constexpr uint64_t kLargestPiece = 4 << 20;

void set_mode(const File& file, mode_t mode) {
  if (fchmod(file.descriptor(), mode) != 0) fail_errno("take from its writer", file.path());
}

uint64_t room_beside(const std::string& path) { return disk_room(parent_of(path), 0).room; }

void write_sealed(const std::string& path, std::string_view text) {
  replace_file(path, text, kSealedMode, [](const File& draft) { draft.sync(); });
  sync_directory(parent_of(path));
}

// It sorts after the file and before the pieces parked earlier, so the lines keep their order.
std::string parking_place(const std::string& path) {
  const std::string_view suffix = ends_with(path, kShortSuffix) ? kShortSuffix : kDataSuffix;
  const std::chrono::nanoseconds time = std::chrono::system_clock::now().time_since_epoch();
  return fmt::format("{}{}{:019}{}", path.substr(0, path.size() - suffix.size()), kParkedMark,
                     INT64_MAX - time.count(), suffix);
}

// The file's tail moves, a piece at a time, to data files of its own, and then back. Every record
// is in one of them at each moment, and readers count it once while it is in two.
void rewrite_in_pieces(const File& sealed, const LineEditor& edit) {
  const std::string& path = sealed.path();
  set_mode(sealed, kFileMode);
  const File file(path, O_RDWR | O_APPEND | O_NOFOLLOW);
  set_mode(sealed, kSealedMode);
  const std::string text = file.read_at(0, file.size());
  std::vector<std::pair<std::string, std::string>> parked;
  for (size_t end = text.size(); end > 0;) {
    const uint64_t size = std::clamp(room_beside(path) / 4, kSmallestPiece, kLargestPiece);
    const size_t begin = end > size ? text.rfind('\n', end - size) + 1 : 0;
    std::string piece = edit(std::string_view(text).substr(begin, end - begin));
    if (!piece.empty()) {
      parked.emplace_back(parking_place(path), std::move(piece));
      write_sealed(parked.back().first, parked.back().second);
    }
    if (ftruncate(file.descriptor(), static_cast<off_t>(begin)) != 0) fail_errno("shorten", path);
    file.sync();
    end = begin;
  }
  for (; !parked.empty(); parked.pop_back()) {
    file.write(parked.back().second);
    file.sync();
    remove_file(parked.back().first);
  }
}

}  // namespace

void rewrite_file(const std::string& path, const LineEditor& edit) {
  set_mode(File(path, O_RDONLY | O_NOFOLLOW), kSealedMode);
  const File sealed(path, O_RDONLY | O_NOFOLLOW);  // NFS then shows all that was written
  const std::string text = edit(sealed.read_at(0, sealed.size()));
  // Without an index, readers scan; with the old one, they would report a loss.
  remove_file(index_path(path));
  sync_directory(parent_of(path));
  if (text.empty()) {
    remove_file(path);
  } else if (text.size() + kSmallestPiece <= room_beside(path) / 2) {
    write_sealed(path, text);
  } else {
    rewrite_in_pieces(sealed, edit);
  }
  sync_directory(parent_of(path));
}

Strings parked_among(const Strings& paths) {
  Strings parked;
  for (const std::string& path : paths) {
    if (path.find(kParkedMark, path.rfind('/')) != std::string::npos) parked.push_back(path);
  }
  return parked;
}

}  // namespace gpuidx::directory
