#pragma once

#include "analysis/health/stays.h"
#include "store/reader.h"

namespace gpuidx {

// What the store knows of cards and collectors up to the end of the filter's window. A record that
// cannot be read is left out, with a warning.
health::Records read_health_records(Reader& store, const RecordFilter& filter);

// The reports that this machine's collectors keep in `directory`. Throws Error.
health::Records read_local_reports(const std::string& directory);

}  // namespace gpuidx
