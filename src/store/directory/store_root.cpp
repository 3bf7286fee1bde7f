#include "store/directory/store_root.h"

#include <unistd.h>

#include <cerrno>

#include "base/error.h"

namespace gpuidx::directory {
namespace {

std::string parent_of(const std::string& path) {
  const size_t slash = path.rfind('/', path.find_last_not_of('/'));
  return slash == std::string::npos ? "." : path.substr(0, std::max<size_t>(slash, 1));
}

void create_root(const StoreOptions& options) {
  const std::string& path = options.location;
  make_directories(parent_of(path), 0755);
  if (options.world_readable) {
    make_directories(path, *options.world_readable ? 0755 : 0700);
  } else if (mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) {
    fail_errno("create", path);
  }
}

}  // namespace

std::string kind_directory(const std::string& root, Kind kind) {
  return fmt::format("{}/{}", root, kind_name(kind));
}

std::string index_path(const std::string& data_path) {
  return data_path.substr(0, data_path.size() - kDataSuffix.size()) + ".index";
}

Strings list_months(const std::string& kind_directory) {
  Strings months;
  for (const std::string& name : list_directory(kind_directory)) {
    if (parse_utc(name + "-01T00:00:00")) months.push_back(name);
  }
  return months;
}

Strings list_data_files(const std::string& month_directory) {
  Strings paths;
  for (const std::string& name : list_directory(month_directory)) {
    if (ends_with(name, kDataSuffix)) paths.push_back(month_directory + "/" + name);
  }
  return paths;
}

void stamp(const File& index, const timespec& data_time) {
  const timespec times[] = {{0, UTIME_OMIT}, data_time};
  if (futimens(index.descriptor(), times) != 0) fail_errno("set the time of", index.path());
}

bool same_time(const timespec& a, const timespec& b) {
  return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

StoreRoot::StoreRoot(const StoreOptions& options) : path_(options.location) {
  if (access(path_.c_str(), F_OK) != 0) create_root(options);
  if (stat(path_.c_str(), &status_) != 0) fail_errno("examine", path_);
  if (!S_ISDIR(status_.st_mode)) fail("the store {} is not a directory", path_);
  if (options.world_readable == false && (status_.st_mode & S_IRWXO) != 0) {
    status_.st_mode &= ~S_IRWXO;
    if (chmod(path_.c_str(), status_.st_mode & ALLPERMS) != 0) {
      fail_errno("close to other users", path_);
    }
  }
}

void StoreRoot::make(const std::string& directory) const {
  for (size_t end = path_.size(); end != std::string::npos;) {
    end = directory.find('/', end + 1);
    const std::string step = directory.substr(0, end);
    if (access(step.c_str(), F_OK) == 0) continue;
    // Whoever may write to the store's root may write below it.
    make_directories(step, (status_.st_mode & ALLPERMS) | 0755);
    hand_over(step);
    sync_directory(parent_of(step));
  }
}

void StoreRoot::hand_over(const std::string& path) const {
  // Others can at most change the group, and a file system may refuse either.
  const uid_t owner = geteuid() == 0 ? status_.st_uid : geteuid();
  [[maybe_unused]] const int ignored = lchown(path.c_str(), owner, status_.st_gid);
}

}  // namespace gpuidx::directory
