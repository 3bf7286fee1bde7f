#include "cli/command.h"

#include <fmt/core.h>

#include <cstdio>
#include <utility>

namespace gpuidx::cli {
namespace {

std::vector<Command>& registry() {
  static std::vector<Command> registered;
  return registered;
}

constexpr size_t kMaxKeptWarnings = 100;
Strings kept_warnings;

}  // namespace

Registration::Registration(Command command) {
  command.options.push_back({"help", "h", nullptr, "show this help"});
  const auto later = std::find_if(registry().begin(), registry().end(), [&](const Command& other) {
    return std::string_view(command.name) < other.name;
  });
  registry().insert(later, std::move(command));
}

const std::vector<Command>& commands() { return registry(); }

void warn(const std::string& message) {
  std::fflush(stdout);
  fmt::print(stderr, "gpuidx: {}\n", printable(message));
  if (kept_warnings.size() < kMaxKeptWarnings) kept_warnings.push_back(message);
}

Strings take_warnings() { return std::exchange(kept_warnings, {}); }

}  // namespace gpuidx::cli
