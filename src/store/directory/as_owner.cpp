#include "store/directory/as_owner.h"

#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "base/file.h"

namespace gpuidx::directory {
namespace {

// Under root_squash, the way to a directory may be open only to the owner of one above it.
bool examine_as_root(const std::string& path, struct stat& status) {
  if (stat(path.c_str(), &status) == 0) return true;
  if (errno != EACCES || parent_of(path) == path) return false;
  const AsOwner above(parent_of(path));
  return stat(path.c_str(), &status) == 0;
}

}  // namespace

AsOwner::AsOwner(const std::string& directory) {
  struct stat status {};
  if (geteuid() != 0 || !examine_as_root(directory, status)) return;
  Identity before = current();
  if (before.user == status.st_uid) return;
  assume({status.st_uid, status.st_gid, {}});
  if (current().user != status.st_uid) {
    assume(before);
    fail("root uses {} as its owner, uid {}, and lacks CAP_SETUID for that", directory,
         status.st_uid);
  }
  before_ = std::move(before);
}

AsOwner::~AsOwner() {
  if (before_) assume(*before_);
}

AsOwner::Identity AsOwner::current() {
  std::vector<gid_t> groups(std::max(0, getgroups(0, nullptr)));
  groups.resize(std::max(0, getgroups(static_cast<int>(groups.size()), groups.data())));
  // Both answer with the present id when given none.
  return {static_cast<uid_t>(setfsuid(-1)), static_cast<gid_t>(setfsgid(-1)), groups};
}

void AsOwner::assume(const Identity& identity) {
  static const bool kDumpsCore = prctl(PR_GET_DUMPABLE) == 1;
  // The C library's setgroups would change every thread.
  syscall(SYS_setgroups, identity.groups.size(), identity.groups.data());
  setfsgid(identity.group);
  setfsuid(identity.user);
  // Any change of identity turns off core dumps for the whole process, which may be slurmctld.
  if (kDumpsCore && identity.user == 0) prctl(PR_SET_DUMPABLE, 1);
}

}  // namespace gpuidx::directory
