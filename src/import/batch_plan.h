#pragma once

#include "import/store_lookup.h"

namespace gpuidx {

// What a batch adds to the store.
struct BatchPlan {
  std::vector<Incoming> to_write;
  std::vector<Record> stored_with_indices;  // their GPU documents may be missing
  int64_t already_stored = 0;
  int64_t after_mark = 0;
};

// A first-hand run replaces a copy, copies are merged, and allocation records are joined to their
// runs. Throws Error if the store cannot be asked.
BatchPlan plan_batch(std::vector<Incoming> batch, StoreLookup& store);

}  // namespace gpuidx
