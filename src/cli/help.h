#pragma once

#include <string>

#include "cli/command.h"

namespace gpuidx::cli {

// The man page and bash's completion read the commands from this.
void print_overview();
void print_help(const Command& command);

// The command that a misspelt word is most like; empty if it is like none.
std::string nearest_command(std::string_view word);

}  // namespace gpuidx::cli
