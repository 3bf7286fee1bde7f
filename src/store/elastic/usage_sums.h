#pragma once

#include "store/elastic/search.h"
#include "store/reader.h"

namespace gpuidx::elastic {

// The usage records that the server can add up, as Usage::can_be_summed decides for one.
Clause can_be_summed();

// Has the server add those that match, by job and GPU.
void sum_usage(const Search& usage, const Clause& query, const UsageVisitor& visit);

// From the first start to the last end; backwards if nothing matches.
Window extent_of(const Search& usage, const Clause& query);

}  // namespace gpuidx::elastic
