#include "delivery/owner_names.h"

#include <grp.h>
#include <pwd.h>

#include <cerrno>
#include <vector>

namespace gpuidx {
namespace {

constexpr Time kRememberFor = 10 * kMinute;
constexpr size_t kMaxEntryBytes = size_t{16} << 20;  // a group's entry lists all its members

template <typename Entry>
const std::string& name_of(uint32_t id, std::map<uint32_t, std::string>& known,
                           int (*look_up)(uint32_t, Entry*, char*, size_t, Entry**),
                           char* Entry::*name) {
  if (const auto found = known.find(id); found != known.end()) return found->second;
  Entry entry{};
  Entry* result = nullptr;
  std::vector<char> buffer(4096);
  while (look_up(id, &entry, buffer.data(), buffer.size(), &result) == ERANGE &&
         buffer.size() < kMaxEntryBytes) {
    buffer.resize(buffer.size() * 4);
  }
  return known[id] = result != nullptr ? entry.*name : std::to_string(id);
}

}  // namespace

void OwnerNames::complete(Run& run) {
  if (now() - remembered_since_ > kRememberFor) {
    users_.clear();
    groups_.clear();
    remembered_since_ = now();
  }
  if (run.username.empty() && run.user_id) {
    run.username = name_of(*run.user_id, users_, getpwuid_r, &passwd::pw_name);
  }
  if (run.groupname.empty() && run.group_id) {
    run.groupname = name_of(*run.group_id, groups_, getgrgid_r, &group::gr_name);
  }
}

}  // namespace gpuidx
