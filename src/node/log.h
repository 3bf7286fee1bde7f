#pragma once

#include <cstdio>
#include <string>

#include "base/fault_log.h"
#include "base/text.h"

namespace gpuidx::node {

// One line on standard error, which systemd keeps in the journal.
inline void log(const std::string& message) {
  std::fputs(("gpuidx-node: " + printable(message) + "\n").c_str(), stderr);
}

inline void log_any(Severity, const std::string& message) { log(message); }

}  // namespace gpuidx::node
