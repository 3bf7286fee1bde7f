#pragma once

#include "analysis/health/card_history.h"
#include "store/reader.h"

namespace gpuidx {

// What the store knows of cards and collectors up to the end of the filter's window. Where it
// names nodes, the others on which their cards have been are read too.
health::Records read_health_records(Reader& store, const RecordFilter& filter);

// The reports that this machine's collectors keep in `directory`. Throws Error.
health::Records read_local_reports(const std::string& directory);

}  // namespace gpuidx
