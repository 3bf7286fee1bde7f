#include "unit/spool/fake_environment.h"

#include <fcntl.h>
#include <sys/stat.h>

namespace gpuidx::test {

bool FakeEnvironment::touch(const File& file) const {
  const timespec times[] = {{now(), 0}, {now(), 0}};
  return futimens(file.descriptor(), times) == 0;
}

void FakeEnvironment::sync(const File& file) const {
  before_sync();
  if (auto again = File::open_if_exists(file.path())) kept_open_.push_back(std::move(*again));
  synced_bytes_[file.status().st_ino] = file.size();
}

void FakeEnvironment::sync_directory(const std::string& path) const {
  before_sync();
  for (const std::string& name : list_directory(path)) {
    File file(path + "/" + name, O_RDONLY);
    if (synced_names_.insert(file.status().st_ino).second) kept_open_.push_back(std::move(file));
  }
}

void FakeEnvironment::copy_after_power_cut(const std::string& directory,
                                           const std::string& copy) const {
  make_directories(copy);
  for (const std::string& name : list_directory(directory)) {
    const File file(directory + "/" + name, O_RDONLY);
    const struct stat status = file.status();
    const bool is_position = ends_with(name, ".done");
    if (!is_position && synced_names_.count(status.st_ino) == 0) continue;
    if (S_ISDIR(status.st_mode)) {
      copy_after_power_cut(file.path(), copy + "/" + name);
    } else {
      replace_file(copy + "/" + name,
                   file.read_at(0, is_position ? file.size() : synced_bytes_[status.st_ino]));
    }
  }
}

}  // namespace gpuidx::test
