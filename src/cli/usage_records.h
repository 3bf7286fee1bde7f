#pragma once

#include "analysis/used_time.h"
#include "store/reader.h"

namespace gpuidx::cli {

// The closed stretches that match, and the latest of those that are still open. A record that
// cannot be read is left out, with a warning.
UsageIndex read_usage(Reader& store, const RecordFilter& filter);

}  // namespace gpuidx::cli
