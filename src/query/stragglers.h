#pragma once

#include <functional>
#include <vector>

#include "analysis/hangs.h"
#include "analysis/health/card_history.h"
#include "query/runs.h"

// Hangs and slow cards among all jobs. Only those are read whose records have the marks for it.
namespace gpuidx {

using HungRunVisitor = std::function<void(const Run&, const UsageIndex&, const std::vector<Hang>&)>;

// Each of the query's runs that has hung.
void for_each_hung_run(RunQuery& query, Time after, const HungRunVisitor& visit);

// Adds an event for each card of the filter's clusters and nodes that was slow in the jobs of
// several users in the last week.
void add_slow_cards(Reader& store, RecordFilter filter, health::Records& records);

}  // namespace gpuidx
