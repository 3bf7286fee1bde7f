#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"

namespace gpuidx {

// An open file. Every failure is an Error that names the path.
class File {
 public:
  // `flags` are open(2)'s. The descriptor is never inherited, and `mode` is not cut by the umask.
  File(std::string path, int flags, mode_t mode = 0600);
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  // Opens for reading; nothing if the file does not exist.
  static std::optional<File> open_if_exists(const std::string& path);

  const std::string& path() const { return path_; }
  int descriptor() const { return descriptor_; }
  struct stat status() const;
  uint64_t size() const { return status().st_size; }

  // Up to `size` bytes; fewer only at the end of the file.
  std::string read_at(uint64_t offset, size_t size) const;
  void write(std::string_view bytes) const;
  void sync() const;

 private:
  File() = default;

  std::string path_;
  int descriptor_ = -1;
};

// The whole of a small file; nothing if it does not exist.
std::optional<std::string> read_file(const std::string& path);

// The directory that holds it: "." for a bare name.
std::string parent_of(const std::string& path);

// Readers see the old content or the new, never a part. `finish` gets the new file before it takes
// the place, to flush it or to throw.
void replace_file(const std::string& path, std::string_view content, mode_t mode = 0600,
                  const std::function<void(const File&)>& finish = nullptr);

// Succeeds also if the file is already gone.
void remove_file(const std::string& path);

// Creates missing parents too.
void make_directories(const std::string& path, mode_t mode = 0700);

// The first such file in "a:b:c" that allows the `mode` of access(2); empty if none does.
std::string find_in_directories(std::string_view directories, std::string_view name, int mode);

// Makes new names in the directory survive a power cut.
void sync_directory(const std::string& path);

using NameFilter = std::function<bool(std::string_view name)>;

// Sorted names, without those that start with a dot; none if the directory does not exist.
Strings list_directory(const std::string& path, const NameFilter& is_wanted = {});
// The paths of what replace_file is writing there, or was when it was killed.
Strings list_drafts(const std::string& directory);

// A name that no other call gives, on any host. Names sort by the time of the call.
std::string unique_name();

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
