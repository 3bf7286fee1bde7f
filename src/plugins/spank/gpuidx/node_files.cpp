#include "plugins/spank/gpuidx/node_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "node/step_files.h"

namespace gpuidx::spank {
namespace {

struct Path {
  Path(const char* directory, const char* name) {
    if (std::snprintf(text, sizeof text, "%s/%s", directory, name) >= PATH_MAX) text[0] = '\0';
  }
  char text[PATH_MAX];
};

class Descriptor {
 public:
  Descriptor(const Path& path, int flags)
      : number_(open(path.text, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }

  // In one call, so that the lines of different steps never mix.
  bool write_text(const char* text) const {
    const auto size = static_cast<ssize_t>(std::strlen(text));
    if (!is_open()) return false;
    errno = ENOSPC;  // of a short write
    return write(number_, text, size) == size;
  }

 private:
  int number_;
};

char* read_text(const Path& path) {
  constexpr size_t kMostText = 100'000;
  const Descriptor file(path, O_RDONLY);
  auto* text = static_cast<char*>(file.is_open() ? std::malloc(kMostText + 1) : nullptr);
  if (text == nullptr) return nullptr;
  const ssize_t size = read(file.number(), text, kMostText);
  text[size > 0 ? size : 0] = '\0';
  return text;
}

// Only lines that are complete.
template <typename Visit>
void for_each_line(const char* text, Visit visit) {
  for (const char* end = nullptr; text != nullptr && (end = std::strchr(text, '\n')) != nullptr;
       text = end + 1) {
    visit(text, static_cast<int>(end - text));
  }
}

// A hold's name is its job's id, a dot and more.
template <typename Visit>
void for_each_hold(const char* path, Visit visit) {
  DIR* directory = opendir(path);
  if (directory == nullptr) return;
  while (const dirent* entry = readdir(directory)) {
    const auto job = std::strtoul(entry->d_name, nullptr, 10);
    if (job != 0) visit(job, entry->d_name);
  }
  closedir(directory);
}

JobHold parse_hold_file(const char* directory, const char* name) {
  JobHold hold;
  std::snprintf(hold.file, sizeof hold.file, "%s", name);
  char* text = read_text({directory, name});
  for_each_line(text, [&](const char* line, int size) {
    const auto key_is = [&](const char* key) { return std::strncmp(line, key, strlen(key)) == 0; };
    if (key_is("user=")) std::snprintf(hold.user, sizeof hold.user, "%.*s", size - 5, line + 5);
    if (key_is("gpus=") || key_is("more_gpus=")) {
      hold.gpus = hold.gpus.with(GpuSet::parse(std::strchr(line, '=') + 1));
    }
  });
  std::free(text);
  return hold;
}

}  // namespace

bool NodeFiles::locate(const char* jobs_directory, const char* node) {
  const size_t size = std::snprintf(path_, sizeof path_, "%s/%s", jobs_directory, node);
  if (size >= sizeof path_) path_[0] = '\0';
  return access(path_, F_OK) == 0;
}

bool NodeFiles::write_hold(uint32_t job, const char* user, const char* gpus,
                           const char* devices) const {
  char name[32];
  std::snprintf(name, sizeof name, "%u.%d", job, getpid());
  Path path(path_, name);
  for (char* slash = path.text; (slash = std::strchr(slash + 1, '/')) != nullptr; *slash = '/') {
    *slash = '\0';
    mkdir(path.text, 0755);
  }
  // The files name jobs and their owners, which PrivateData may hide.
  chmod(path_, 0700);
  const Descriptor file(path, O_WRONLY | O_CREAT | O_TRUNC);
  return file.is_open() && dprintf(file.number(), "jobid=%u\nuser=%s\ngpus=%s\ndevices=%s\n", job,
                                   user, gpus, devices) > 0;
}

void NodeFiles::remove_holds(uint32_t job) const {
  for_each_hold(path_, [&](uint32_t holder, const char* name) {
    if (holder == job) unlink(Path(path_, name).text);
  });
}

JobHold NodeFiles::read_hold(uint32_t job) const {
  JobHold hold;
  for_each_hold(path_, [&](uint32_t holder, const char* name) {
    if (holder == job) hold = parse_hold_file(path_, name);
  });
  return hold;
}

GpuSet NodeFiles::held_by_others(uint32_t job) const {
  GpuSet held;
  for_each_hold(path_, [&](uint32_t holder, const char* name) {
    if (holder != job) held = held.with(parse_hold_file(path_, name).gpus);
  });
  return held;
}

bool NodeFiles::add_to_hold(const JobHold& hold, const GpuSet& gpus) const {
  char line[GpuSet::kTextSize + 16];
  std::snprintf(line, sizeof line, "more_gpus=%s\n", gpus.text().chars);
  return Descriptor({path_, hold.file}, O_WRONLY | O_APPEND).write_text(line);
}

char* NodeFiles::read_device_list() const { return read_text({path_, node::kDeviceList}); }

bool NodeFiles::log_step(const char* line, bool has_failed) const {
  const Path path(path_, node::kStepLog);
  // The collector takes the file at most once a second, so a second try nearly always does.
  for (int tries = 0; tries < 4; ++tries) {
    const Descriptor file(path, O_WRONLY | O_APPEND | O_CREAT);
    if (!file.is_open()) return false;
    struct stat opened {};
    struct stat named {};
    if (flock(file.number(), LOCK_SH | LOCK_NB) == 0 && fstat(file.number(), &opened) == 0 &&
        stat(path.text, &named) == 0 && opened.st_ino == named.st_ino) {
      return opened.st_size >= node::kMaxStepLog / (has_failed ? 1 : 2) || file.write_text(line);
    }
  }
  return false;
}

GpuSet denied_gpus(const char* device_list, const GpuSet& gpus) {
  GpuSet denied;
  for_each_line(device_list, [&](const char* line, int size) {
    char* space = nullptr;
    const auto index = std::strtoul(line, &space, 10);
    if (*space != ' ' || !gpus.has(index)) return;
    char file[PATH_MAX];
    std::snprintf(file, sizeof file, "%.*s", static_cast<int>(line + size - space - 1), space + 1);
    // The file's own permissions would give EACCES.
    if (access(file, R_OK) != 0 && errno == EPERM) denied.add(index);
  });
  return denied;
}

}  // namespace gpuidx::spank
