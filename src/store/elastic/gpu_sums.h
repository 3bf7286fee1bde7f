#pragma once

#include "store/elastic/search.h"
#include "store/reader.h"

namespace gpuidx::elastic {

// Has the server sum the GPU time of as many matching runs as it can sum exactly. Returns a clause
// for the job records that are thereby dealt with; the caller reads the others.
Clause sum_on_server(Client& client, const RunFilter& filter, const Grouping& grouping,
                     const SumVisitor& visit);

}  // namespace gpuidx::elastic
