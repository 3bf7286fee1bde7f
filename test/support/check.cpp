#include "support/check.h"

#include "base/error.h"

namespace gpuidx::test {

void require(bool holds, const std::string& message, const char* file, int line) {
  if (!holds) cr_assert_fail("%s:%d: %.8000s", file, line, message.c_str());
}

void require_near(double actual, double expected, double tolerance, const char* file, int line) {
  require(std::abs(actual - expected) <= tolerance,
          fmt::format("got {}, expected {} within {}", actual, expected, tolerance), file, line);
}

void require_contains(std::string_view text, std::string_view part, const char* file, int line) {
  require(text.find(part) != std::string_view::npos,
          fmt::format("\"{}\" is missing from:\n{}", part, text), file, line);
}

void require_lacks(std::string_view text, std::string_view part, const char* file, int line) {
  require(text.find(part) == std::string_view::npos,
          fmt::format("\"{}\" must not be in:\n{}", part, text), file, line);
}

void require_error(const std::function<void()>& action, std::string_view part, const char* file,
                   int line) {
  try {
    action();
  } catch (const Error& error) {
    return require_contains(error.what(), part, file, line);
  }
  require(false, fmt::format("no error with \"{}\" was thrown", part), file, line);
}

}  // namespace gpuidx::test
