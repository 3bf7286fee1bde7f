#include "base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <sys/statvfs.h>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <memory>
#include <random>

#include "base/error.h"

namespace gpuidx {
namespace {

constexpr size_t kMaxSmallFile = size_t{256} << 20;

}  // namespace

File::File(std::string path, int flags, mode_t mode)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC, mode)) {
  if (descriptor_ < 0) fail_errno("open", path_);
  if ((flags & O_CREAT) != 0) fchmod(descriptor_, mode);
}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(path_, other.path_);
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::optional<File> File::open_if_exists(const std::string& path) {
  File file;
  file.path_ = path;
  file.descriptor_ = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file.descriptor_ >= 0) return file;
  if (errno != ENOENT) fail_errno("open", path);
  return std::nullopt;
}

struct stat File::status() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) fail_errno("examine", path_);
  return status;
}

std::string File::read_at(uint64_t offset, size_t size) const {
  std::string bytes(size, '\0');
  size_t done = 0;
  while (done < size) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        pread(descriptor_, &bytes[done], size - done, static_cast<off_t>(offset + done)));
    if (count < 0) fail_errno("read", path_);
    if (count == 0) break;
    done += count;
  }
  bytes.resize(done);
  return bytes;
}

[[gnu::hot]] void File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
    if (count < 0) fail_errno("write", path_);
    bytes.remove_prefix(count);
  }
}

void File::sync() const {
  if (fsync(descriptor_) != 0) fail_errno("flush", path_);
}

std::optional<std::string> read_file(const std::string& path) {
  const std::optional<File> file = File::open_if_exists(path);
  if (!file) return std::nullopt;
  // Files under /proc and /sys do not report their size, so read until the end.
  std::string content;
  for (size_t step = 4096;; step *= 2) {
    const std::string more = file->read_at(content.size(), step);
    content += more;
    if (content.size() > kMaxSmallFile) fail("{} is larger than {} MiB", path, kMaxSmallFile >> 20);
    if (more.size() < step) return content;
  }
}

std::string parent_of(const std::string& path) {
  const size_t slash = path.rfind('/', path.find_last_not_of('/'));
  return slash == std::string::npos ? "." : path.substr(0, std::max<size_t>(slash, 1));
}

void replace_file(const std::string& path, std::string_view content, mode_t mode,
                  const std::function<void(const File&)>& finish) {
  const std::string draft = path.substr(0, path.rfind('/') + 1) + "." + unique_name();
  try {
    {
      const File file(draft, O_WRONLY | O_CREAT | O_EXCL, mode);
      file.write(content);
      if (finish) finish(file);
    }  // closed first, which on NFS is what lets other hosts see it whole
    if (std::rename(draft.c_str(), path.c_str()) != 0) fail_errno("replace", path);
  } catch (const Error&) {
    unlink(draft.c_str());
    throw;
  }
}

void remove_file(const std::string& path) {
  if (unlink(path.c_str()) != 0 && errno != ENOENT) fail_errno("remove", path);
}

void make_directories(const std::string& path, mode_t mode) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    const std::string directory = path.substr(0, end);
    if (access(directory.c_str(), F_OK) == 0) continue;
    if (mkdir(directory.c_str(), mode) == 0) {
      chmod(directory.c_str(), mode);
    } else if (errno != EEXIST) {
      fail_errno("create", directory);
    }
  }
}

std::string find_in_directories(std::string_view directories, std::string_view name, int mode) {
  for (const std::string_view directory : split(directories, ':')) {
    std::string path = fmt::format("{}/{}", directory, name);
    if (access(path.c_str(), mode) == 0) return path;
  }
  return "";
}

void sync_directory(const std::string& path) {
  // Some network file systems refuse this, and need none.
  fsync(File(path, O_RDONLY | O_DIRECTORY).descriptor());
}

static Strings list_names(const std::string& path, const NameFilter& is_wanted) {
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(opendir(path.c_str()), closedir);
  if (!directory && errno == ENOENT) return {};
  if (!directory) fail_errno("list", path);
  Strings names;
  for (const dirent* entry = nullptr; errno = 0, (entry = readdir(directory.get())) != nullptr;) {
    if (is_wanted(entry->d_name)) names.emplace_back(entry->d_name);
  }
  if (errno != 0) fail_errno("list", path);
  std::sort(names.begin(), names.end());
  return names;
}

Strings list_directory(const std::string& path, const NameFilter& is_wanted) {
  return list_names(path, [&](std::string_view name) {
    return name[0] != '.' && (!is_wanted || is_wanted(name));
  });
}

Strings list_drafts(const std::string& directory) {
  Strings paths = list_names(directory, [](std::string_view name) {
    return name.size() > 1 && name[0] == '.' && name[1] >= '0' && name[1] <= '9';
  });
  for (std::string& path : paths) path.insert(0, directory + "/");
  return paths;
}

DiskRoom disk_room(const std::string& path, std::optional<uint64_t> keep_free) {
  constexpr uint64_t kUsualMargin = uint64_t{256} << 20;
  struct statvfs space {};
  if (statvfs(path.c_str(), &space) != 0) fail_errno("measure the free space of", path);
  const uint64_t disk = uint64_t{space.f_blocks} * space.f_frsize;
  const uint64_t available = uint64_t{space.f_bavail} * space.f_frsize;
  const uint64_t margin = keep_free.value_or(std::min(kUsualMargin, disk / 10));
  return {available - std::min(available, margin), disk};
}

uint64_t spool_share(uint64_t bound, const DiskRoom& space) {
  return std::min(bound, space.disk / 10);
}

uint64_t bytes_in(const std::string& directory) {
  uint64_t bytes = 0;
  for (const std::string& name : list_directory(directory)) {
    struct stat status {};
    if (stat((directory + "/" + name).c_str(), &status) == 0) bytes += status.st_size;
  }
  return bytes;
}

std::string unique_name() {
  const auto microseconds = std::chrono::duration_cast<std::chrono::microseconds>(
      std::chrono::system_clock::now().time_since_epoch());
  return fmt::format("{:016}-{:08x}", microseconds.count(), std::random_device()());
}

}  // namespace gpuidx
