#include "delivery/owner_names.h"

#include <grp.h>
#include <pwd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <vector>

namespace gpuidx {
namespace {

constexpr Time kRememberFor = 10 * kMinute;
constexpr size_t kMaxEntryBytes = size_t{16} << 20;  // a group's entry lists all its members

// A lookup that waits for a timeout holds up other users' records, so it gets a twentieth of the
// time.
Time pause_after_failure(Time took) { return std::clamp<Time>(20 * (took - 1), 2, kRememberFor); }

template <typename Entry>
std::string name_of(const char* kind, uint32_t id, OwnerNames::Answer& answer,
                    int (*look_up)(uint32_t, Entry*, char*, size_t, Entry**), char* Entry::*name) {
  if (const Time started = now(); std::abs(started - answer.asked) >= answer.good_for) {
    Entry entry{};
    Entry* found = nullptr;
    std::vector<char> buffer;
    int error = ERANGE;
    for (size_t size = 4096; error == ERANGE && size <= kMaxEntryBytes; size *= 4) {
      buffer.resize(size);
      error = look_up(id, &entry, buffer.data(), size, &found);
    }
    answer.asked = now();
    // For an unknown id glibc returns 0. ENOENT is how a service whose daemon is down fails.
    if (error == 0 || error == ERANGE) {
      answer.name = found != nullptr && *(entry.*name) != '\0' ? entry.*name : std::to_string(id);
      answer.good_for = kRememberFor;
    } else {
      if (answer.name == std::to_string(id)) answer.name.clear();
      answer.failure =
          fmt::format("a name service in /etc/nsswitch.conf does not answer for {} {} ({})", kind,
                      id, std::generic_category().message(error));
      answer.good_for = pause_after_failure(answer.asked - started);
    }
  }
  if (answer.name.empty()) throw NameLookupFailed(answer.failure);
  return answer.name;
}

}  // namespace

void OwnerNames::complete(Run& run) {
  if (run.username.empty() && run.user_id) {
    run.username =
        name_of("user", *run.user_id, users_[*run.user_id], getpwuid_r, &passwd::pw_name);
  }
  if (run.groupname.empty() && run.group_id) {
    run.groupname =
        name_of("group", *run.group_id, groups_[*run.group_id], getgrgid_r, &group::gr_name);
  }
}

}  // namespace gpuidx
