#pragma once

#include <sys/stat.h>

#include <string>

#include "base/file.h"
#include "record/record.h"
#include "store/directory/as_owner.h"
#include "store/store_options.h"

namespace gpuidx::directory {

constexpr std::string_view kDataSuffix = ".ndjson";
// Usage and step records that last under a day go to files named so. Thousands of nodes write them,
// and the name lets a reader pass over earlier months without opening any.
constexpr std::string_view kShortSuffix = ".short.ndjson";

// Before either suffix, a collector's files name its node, so a question about one node opens no
// other's. Nothing for a name that would not be read back as it is.
std::string node_label(const std::string& node);
std::string_view labelled_node(std::string_view data_path);  // empty if it has no label

// As people and log rotation compress files.
constexpr std::string_view kCompressedSuffixes[] = {".gz", ".bz2", ".xz", ".zst"};

// Only the store root's permissions keep anyone out.
constexpr mode_t kFileMode = 0644;

std::string kind_directory(const std::string& root, Kind kind);
std::string index_path(const std::string& data_path);

// The names of a kind's months, and the paths of a month's data files, both oldest first. A file
// that is gone is listed as long as its index or a compressed copy is there.
Strings list_months(const std::string& kind_directory);

Strings list_data_files(const std::string& month_directory, const NameFilter& is_wanted = {});

// An index that bears its data file's modification time was made for the file as it is.
void stamp(const File& index, const timespec& data_time);
bool same_time(const timespec& a, const timespec& b);

// The store's own directory, as a writer sees it. Root acts as its owner while this lives.
class StoreRoot {
 public:
  // Creates it if need be, and opens or closes it to others as the options say.
  explicit StoreRoot(const StoreOptions& options);

  // Closes it to others until a writer comes that knows whether it may be open.
  void close_for_now();

  // Creates a directory below the root, given by its whole path.
  void make(const std::string& directory) const;

 private:
  mode_t mode() const { return status_.st_mode & ALLPERMS; }
  void set_mode(mode_t wanted);
  void end_wait(bool may_open);

  std::string path_;
  AsOwner as_owner_;
  struct stat status_ {};
};

}  // namespace gpuidx::directory
