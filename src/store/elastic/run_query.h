#pragma once

#include "store/elastic/search.h"

namespace gpuidx::elastic {

// Our own job records, as opposed to documents of the stock plugin.
Clause is_own();

// Clauses that every run that matches the filter satisfies. RunFilter::matches decides the rest.
struct RunClauses {
  Clause own;
  Clause stock;
};

// May ask `jobs` which host lists and partition lists it has.
RunClauses query_for(const RunFilter& filter, const Search& jobs);

// The values of "partition" that the filter allows: its names, and lists that have one of them.
NameSet allowed_partitions(const RunFilter& filter, const Search& jobs);

// The filter's GPU types, in every spelling that the job records have.
NameSet allowed_types(const RunFilter& filter, const Search& jobs);

// The numbers among the names of users or groups.
std::set<uint32_t> numeric_ids(const NameSet& names);

NameSet gpu_ids(const std::set<Gpu>& gpus);

}  // namespace gpuidx::elastic
