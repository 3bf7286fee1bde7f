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

struct Command {
  const char* name;
  const char* summary;
  const char* operands;           // as in "FILE...", or "" if it takes none
  std::vector<Example> examples;  // the first also stands in `gpuidx --help`
  Options options;
  // Returns the exit status. An Error that it throws is printed, and gives status 1.
  int (*run)(const Arguments&);
  const char* notes = "";  // closes the help: exit statuses, defaults
};

// A command's file makes it known by defining one of these.
struct Registration {
  explicit Registration(Command command);
};

// Sorted by name.
const std::vector<Command>& commands();

}  // namespace gpuidx::cli
