#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "base/text.h"

namespace gpuidx {

// Does `work` in a forked process and returns its result, for a library that may exit or hang.
// Throws Error if the child throws, exits or takes more than `seconds`.
std::string in_child(const std::string& peer, int seconds,
                     const std::function<std::string()>& work);

struct Program {
  Strings words;             // the first is looked for on PATH; no shell sees them
  Strings environment = {};  // NAME=value, or NAME to take one out
  bool reports_on_stderr = false;
  std::string input = {};
};

// What it prints. Throws Error as in_child does, and soon after `cancelled` is set. It does not
// fork, which would halt every thread of a large process such as slurmctld.
std::string run_program(Program program, int seconds, const std::atomic<bool>* cancelled = nullptr);

}  // namespace gpuidx
