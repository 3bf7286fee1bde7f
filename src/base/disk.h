#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace gpuidx {

// What may still be written to a file system, in bytes.
struct DiskRoom {
  uint64_t room = 0;
  uint64_t disk = 0;  // its size; 0 if it was not measured
};

// The room under `path` before its file system has only `keep_free` left. The default is 256 MiB,
// or a tenth of the file system if that is less. Throws Error.
DiskRoom disk_room(const std::string& path, std::optional<uint64_t> keep_free);

// How much of a file system a directory store leaves to a spool with that bound.
uint64_t spool_share(uint64_t bound, const DiskRoom& space);

// The size of the files in a directory. Throws Error.
uint64_t bytes_in(const std::string& directory);

}  // namespace gpuidx
