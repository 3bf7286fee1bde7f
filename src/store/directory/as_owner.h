#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace gpuidx::directory {

// While it lives, a thread of root uses files as the owner of a directory does: NFS with
// root_squash then lets it in, and a link that the owner planted leads nowhere that the owner
// could not go. Other threads stay root. It does nothing for other users, or a missing directory.
class AsOwner {
 public:
  explicit AsOwner(const std::string& directory);
  AsOwner(const AsOwner&) = delete;
  AsOwner& operator=(const AsOwner&) = delete;
  ~AsOwner();

 private:
  struct Identity {
    uid_t user;
    gid_t group;
    std::vector<gid_t> groups;
  };

  static Identity current();
  static void assume(const Identity& identity);

  std::optional<Identity> before_;
};

}  // namespace gpuidx::directory
