#pragma once

#include "base/text.h"

namespace gpuidx {

// Call it first. A file would take the place of a stream that is closed, and get its text.
void occupy_standard_streams();

// "gpuidx: message" on standard error, safe for a terminal. Never throws for a failed write.
void warn(const std::string& message);

// The same, of something that exists and that the answer lacks. The exit status then says so.
void warn_incomplete(const std::string& message);
bool is_answer_incomplete();

// The warnings since the last call, up to a hundred, for output that is read away from the
// terminal.
Strings take_warnings();

}  // namespace gpuidx
