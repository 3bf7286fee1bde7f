#pragma once

#include "query/suspect_search.h"

namespace gpuidx::cli {

// One screen on a row: what happened, what speaks against the users' code, and what to do.
Strings explain(const Suspicion& row, const std::string& local_cluster);

}  // namespace gpuidx::cli
