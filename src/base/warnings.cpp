#include "base/warnings.h"

#include <cstdio>
#include <utility>

#include <fcntl.h>
#include <unistd.h>

namespace gpuidx {
namespace {

constexpr size_t kMaxKeptWarnings = 100;
Strings kept_warnings;
bool has_left_out = false;

}  // namespace

void occupy_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // The wrong way round, so that using it still fails.
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

void warn(const std::string& message) {
  std::fflush(stdout);
  std::fputs(("gpuidx: " + printable(message) + "\n").c_str(), stderr);
  if (kept_warnings.size() < kMaxKeptWarnings) kept_warnings.push_back(message);
}

void warn_incomplete(const std::string& message) {
  has_left_out = true;
  warn(message);
}

bool is_answer_incomplete() { return has_left_out; }

Strings take_warnings() { return std::exchange(kept_warnings, {}); }

}  // namespace gpuidx
