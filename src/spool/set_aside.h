#pragma once

#include <string>
#include <vector>

#include "spool/environment.h"

namespace gpuidx::spool {

struct Rejection {
  std::string path;
  Time time = 0;
  std::string reason;
  std::string record;
};

// Records that the store will not take as they are. Each is a file of two lines, the reason and
// the record, that an administrator can read, mend or delete.
class SetAside {
 public:
  // Past this, rejected records stay in the spool.
  static constexpr size_t kMaxRecords = 10000;

  SetAside(std::string directory, const Environment& environment)
      : directory_(std::move(directory)), environment_(environment) {}

  const std::string& directory() const { return directory_; }

  // Durable on return. Adding a record again changes only its reason.
  void add(std::string_view record, const std::string& reason) const;

  size_t count() const;
  std::vector<Rejection> list() const;

 private:
  std::string directory_;
  const Environment& environment_;
};

}  // namespace gpuidx::spool
