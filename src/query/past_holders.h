#pragma once

#include "query/holder_map.h"
#include "query/runs.h"

namespace gpuidx {

// Who held each GPU at the moment that is the query's window. A GPU is free only where no run that
// the answer lacks can have held it; a warning tells of those that are in doubt. `named` are GPUs
// that should be on the map even if no run ever held them.
HolderMap past_holders(RunQuery& query, const std::set<Gpu>& named);

}  // namespace gpuidx
