#include "base/warnings.h"

#include <fmt/format.h>

#include <cstdio>
#include <utility>

namespace gpuidx {
namespace {

constexpr size_t kMaxKeptWarnings = 100;
Strings kept_warnings;

}  // namespace

void warn(const std::string& message) {
  std::fflush(stdout);
  fmt::print(stderr, "gpuidx: {}\n", printable(message));
  if (kept_warnings.size() < kMaxKeptWarnings) kept_warnings.push_back(message);
}

Strings take_warnings() { return std::exchange(kept_warnings, {}); }

}  // namespace gpuidx
