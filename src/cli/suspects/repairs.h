#pragma once

#include "query/suspect_search.h"

namespace gpuidx::cli {

// Reads the items of --repaired: n1:2@TIME for cards, n1@TIME for nodes, and a bare TIME for what
// the filter's GPUs or nodes name. Throws Error.
Repairs parse_repairs(const Strings& items, const RunFilter& filter);

}  // namespace gpuidx::cli
