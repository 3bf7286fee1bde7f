#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace gpuidx {

// A failure whose message names the cause and can be shown as it is.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename... Args>
[[noreturn]] void fail(fmt::string_view format, const Args&... args) {
  throw Error(fmt::vformat(format, fmt::make_format_args(args...)));
}

// Fails with "cannot <action> <path>: <what errno says>".
[[noreturn]] inline void fail_errno(const char* action, const std::string& path) {
  fail("cannot {} {}: {}", action, path, std::generic_category().message(errno));
}

}  // namespace gpuidx
