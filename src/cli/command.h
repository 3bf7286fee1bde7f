#pragma once

#include <string>
#include <vector>

#include "base/options.h"
#include "base/warnings.h"

namespace gpuidx::cli {

struct Example {
  const char* line;  // what follows "gpuidx "
  const char* meaning;
};

// Operands that stand for -j.
constexpr const char* kJobOperands = "[JOB]...";

struct Command {
  const char* name;
  const char* summary;
  const char* operands;  // as in "FILE...", or "" if it takes none
  std::vector<Example> examples;
  Options options;
  // Returns the exit status. An Error that it throws is printed, and gives status 1.
  int (*run)(const Arguments&);
  const char* notes = "";  // closes the help: exit statuses, defaults
};

// Sorted by name.
inline std::vector<Command>& commands() {
  static std::vector<Command> registered;
  return registered;
}

// A command's file makes it known by defining one of these.
struct Registration {
  explicit Registration(Command command) {
    command.options.push_back({"help", "h", nullptr, "show this help"});
    const auto is_later = [&](const Command& other) {
      return std::string_view(command.name) < other.name;
    };
    const auto place = std::find_if(commands().begin(), commands().end(), is_later);
    commands().insert(place, std::move(command));
  }
};

}  // namespace gpuidx::cli
