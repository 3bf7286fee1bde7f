#pragma once

#include <string>

#include "store/store_options.h"

namespace gpuidx::elastic {

// The first of the store's servers that can be searched with no more than its URL, which every
// user can read in slurm.conf; empty if none can. Throws Error if a server does not tell.
std::string find_open_server(const StoreOptions& options);

}  // namespace gpuidx::elastic
