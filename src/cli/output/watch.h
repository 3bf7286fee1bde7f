#pragma once

#include <functional>

#include "base/options.h"

namespace gpuidx::cli {

// --watch and -i.
Options watch_options();

// Calls `show` once and returns its status. With --watch or -i it goes on calling it until the
// process is interrupted, on a cleared screen if standard output is a terminal. So `show` must
// read the time, the filter and the store anew. An Error ends only the first round: later ones
// print it and carry on, since a controller may be restarting.
int watch(const Arguments& arguments, const std::function<int()>& show);

}  // namespace gpuidx::cli
