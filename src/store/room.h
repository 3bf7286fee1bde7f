#pragma once

#include "base/disk.h"
#include "store/store_options.h"

namespace gpuidx {

// What a directory store may still take of its file system. Beside the margin, it leaves room for a
// spool there to grow, so that records wait and are not lost when the store is full. Throws Error.
DiskRoom store_room(const StoreOptions& options);

}  // namespace gpuidx
