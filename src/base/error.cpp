#include "base/error.h"

#include <cerrno>
#include <system_error>

namespace gpuidx {

void fail_errno(const char* action, const std::string& path) {
  const int number = errno;
  fail("cannot {} {}: {}", action, path, std::generic_category().message(number));
}

}  // namespace gpuidx
