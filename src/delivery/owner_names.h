#pragma once

#include <map>
#include <string>

#include "record/run.h"

namespace gpuidx {

// Looks up user and group names, which can mean a slow directory service, and remembers them.
class OwnerNames {
 public:
  // Fills in the names that the run lacks. An id without a name stands as its number.
  void complete(Run& run);

 private:
  std::map<uint32_t, std::string> users_;
  std::map<uint32_t, std::string> groups_;
  Time remembered_since_ = 0;
};

}  // namespace gpuidx
