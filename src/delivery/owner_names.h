#pragma once

#include <map>
#include <string>

#include "base/error.h"
#include "record/run.h"

namespace gpuidx {

// The directory service could not be asked, which is not the same as its having no such name.
class NameLookupFailed : public Error {
 public:
  using Error::Error;
};

// Looks up user and group names, which can mean a slow directory service, and remembers them.
class OwnerNames {
 public:
  struct Answer {
    std::string name;     // the last that was given, also while lookups fail
    std::string failure;  // of the last lookup
    Time asked = 0;
    Time good_for = 0;
  };

  // Fills in the names that the run lacks. An id without a name stands as its number. Throws
  // NameLookupFailed.
  void complete(Run& run);

 private:
  std::map<uint32_t, Answer> users_;
  std::map<uint32_t, Answer> groups_;
};

}  // namespace gpuidx
