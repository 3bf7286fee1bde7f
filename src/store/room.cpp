#include "store/room.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/error.h"
#include "base/file.h"

namespace gpuidx {
namespace {

bool share_file_system(const std::string& one, const std::string& other) {
  struct stat first {};
  struct stat second {};
  return stat(one.c_str(), &first) == 0 && stat(other.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev;
}

uint64_t bytes_waiting_in(const std::string& spool) {
  try {
    return bytes_in(spool + "/new") + bytes_in(spool + "/retry");
  } catch (const Error&) {
    return 0;  // a writer that may not look into it leaves the whole room
  }
}

}  // namespace

DiskRoom store_room(const StoreOptions& options) {
  DiskRoom left = disk_room(options.location, options.keep_free);
  if (options.keep_free == uint64_t{0}) return left;
  // The default store lies beside the plugin's spool, which any writer can see.
  for (const std::string& spool : {parent_of(options.location) + "/spool", options.spool}) {
    if (!share_file_system(spool, options.location)) continue;
    const uint64_t reserved = spool_share(options.spool_max, left);
    // What waits has its room already. Counting it twice would keep a long spool from draining.
    left.room -= std::min(left.room, reserved - std::min(reserved, bytes_waiting_in(spool)));
    break;
  }
  return left;
}

}  // namespace gpuidx
