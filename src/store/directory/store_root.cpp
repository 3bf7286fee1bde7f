#include "store/directory/store_root.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <set>

#include "base/error.h"

namespace gpuidx::directory {
namespace {

constexpr std::string_view kIndexSuffix = ".index";
constexpr std::string_view kNodeLabel = ".node=";
constexpr size_t kLongestLabelledNode = 63;

bool is_missing(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) != 0 && errno == ENOENT;
}

// In a store that is closed only until Slurm's privacy is known: the mode that it has meanwhile,
// and the one that it is to get.
std::string wait_note_path(const std::string& root) { return root + "/.closed-for-now"; }
std::string wait_note(mode_t closed, mode_t open) {
  return fmt::format("{:o} {:o}\n", closed & ACCESSPERMS, open & ACCESSPERMS);
}

const std::string& create_if_missing(const StoreOptions& options) {
  const std::string& path = options.location;
  if (!is_missing(path)) return path;
  make_directories(parent_of(path), 0755);
  if (options.world_readable) {
    make_directories(path, *options.world_readable ? 0755 : 0700);
  } else if (options.awaits_privacy) {
    make_directories(path, 0700);
    replace_file(wait_note_path(path), wait_note(0700, 0755), kFileMode);
  } else if (mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) {
    fail_errno("create", path);
  }
  return path;
}

}  // namespace

std::string node_label(const std::string& node) {
  const bool fits =
      is_plain(node) && node.size() <= kLongestLabelledNode && node.find('.') == std::string::npos;
  return fits ? fmt::format("{}{}", kNodeLabel, node) : "";
}

std::string_view labelled_node(std::string_view data_path) {
  const size_t label = data_path.find(kNodeLabel, data_path.rfind('/') + 1);
  if (label == std::string::npos) return "";
  const size_t first = label + kNodeLabel.size();
  return data_path.substr(first, data_path.find_first_of(".~", first) - first);
}

std::string kind_directory(const std::string& root, Kind kind) {
  return fmt::format("{}/{}", root, kind_name(kind));
}

std::string index_path(const std::string& data_path) {
  return data_path.substr(0, data_path.size() - kDataSuffix.size()).append(kIndexSuffix);
}

Strings list_months(const std::string& kind_directory) {
  Strings months;
  for (const std::string& name : list_directory(kind_directory)) {
    if (parse_utc(name + "-01T00:00:00")) months.push_back(name);
  }
  return months;
}

Strings list_data_files(const std::string& month_directory, const NameFilter& is_wanted) {
  std::set<std::string> names;
  for (std::string& name : list_directory(month_directory, is_wanted)) {
    const size_t dot = std::min(name.rfind('.'), name.size());
    if (contains(kCompressedSuffixes, name.substr(dot))) {
      name.resize(dot);
    } else if (ends_with(name, kIndexSuffix)) {
      name.replace(dot, kIndexSuffix.size(), kDataSuffix);
    }
    if (ends_with(name, kDataSuffix)) names.insert(std::move(name));
  }
  Strings paths;
  for (const std::string& name : names) paths.push_back(month_directory + "/" + name);
  return paths;
}

void stamp(const File& index, const timespec& data_time) {
  const timespec times[] = {{0, UTIME_OMIT}, data_time};
  if (futimens(index.descriptor(), times) != 0) fail_errno("set the time of", index.path());
}

bool same_time(const timespec& a, const timespec& b) {
  return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

StoreRoot::StoreRoot(const StoreOptions& options)
    : path_(create_if_missing(options)), as_owner_(path_) {
  if (stat(path_.c_str(), &status_) != 0) {
    fail_errno(geteuid() == 0 ? "reach, as its owner, the store" : "examine", path_);
  }
  if (!S_ISDIR(status_.st_mode)) fail("the store {} is not a directory", path_);
  if (options.world_readable == false) set_mode(mode() & ~S_IRWXO);
  if (options.world_readable) end_wait(*options.world_readable);
}

void StoreRoot::set_mode(mode_t wanted) {
  if (wanted == mode()) return;
  if (chmod(path_.c_str(), wanted) != 0) fail_errno("set who may read", path_);
  status_.st_mode = wanted;
}

void StoreRoot::close_for_now() {
  const mode_t open = mode();
  set_mode(open & ~S_IRWXO);
  if (mode() != open) replace_file(wait_note_path(path_), wait_note(mode(), open), kFileMode);
}

void StoreRoot::end_wait(bool may_open) {
  const std::optional<std::string> note = read_file(wait_note_path(path_));
  if (!note) return;
  char* rest = nullptr;
  const auto closed = static_cast<mode_t>(std::strtoul(note->c_str(), &rest, 8));
  const auto open = static_cast<mode_t>(std::strtoul(rest, nullptr, 8));
  // A mode that an administrator has set meanwhile stays.
  if (may_open && closed == (mode() & ACCESSPERMS)) set_mode(mode() | (open & 055));
  remove_file(wait_note_path(path_));
}

void StoreRoot::make(const std::string& directory) const {
  for (size_t end = path_.size(); end != std::string::npos;) {
    end = directory.find('/', end + 1);
    const std::string step = directory.substr(0, end);
    if (!is_missing(step)) continue;
    // Whoever may write to the store's root may write below it.
    make_directories(step, mode() | 0755);
    [[maybe_unused]] const int may_be_refused = lchown(step.c_str(), -1, status_.st_gid);
    sync_directory(parent_of(step));
  }
}

}  // namespace gpuidx::directory
