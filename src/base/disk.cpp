#include "base/disk.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>

#include "base/error.h"
#include "base/file.h"

namespace gpuidx {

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

}  // namespace gpuidx
