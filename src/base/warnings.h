#pragma once

#include "base/text.h"

namespace gpuidx {

// "gpuidx: message" on standard error, safe for a terminal.
void warn(const std::string& message);
// The warnings since the last call, up to a hundred, for output that is read away from the
// terminal.
Strings take_warnings();

}  // namespace gpuidx
