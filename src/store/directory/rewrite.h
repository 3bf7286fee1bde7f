#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/text.h"

namespace gpuidx::directory {

// Gives the new text for some whole lines of a file.
using LineEditor = std::function<std::string(std::string_view lines)>;

// Takes a data file from its writer and puts the edited lines in its place, also where there is no
// room for a second copy. The file is left without an index, or removed if no line remains. The
// caller must be the store's only editor. Throws Error.
void rewrite_file(const std::string& path, const LineEditor& edit);

// Those of the files in which such a rewrite parks lines for a moment. If they have changed while a
// month was read, the reader may have missed some.
Strings parked_among(const Strings& paths);

}  // namespace gpuidx::directory
