#include "cli/command.h"

#include <fmt/core.h>

namespace gpuidx::cli {
namespace {

std::vector<Command>& registry() {
  static std::vector<Command> registered;
  return registered;
}

}  // namespace

Registration::Registration(Command command) {
  command.options.push_back({"help", "h", nullptr, "show this help"});
  const auto later = std::find_if(registry().begin(), registry().end(), [&](const Command& other) {
    return std::string_view(command.name) < other.name;
  });
  registry().insert(later, std::move(command));
}

const std::vector<Command>& commands() { return registry(); }

}  // namespace gpuidx::cli
