#pragma once

#include "store/elastic/search.h"
#include "store/reader.h"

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

// The names, and the stored values that stand for one of them. The server cannot look inside a
// folded host list or a list of partitions, so it is asked for the values first.
NameSet values_naming(NameSet names, const Search& jobs, const Clause& among, const char* field,
                      const std::function<Strings(const std::string&)>& names_in);

// The filter's GPU types, in every spelling that the job records have.
NameSet allowed_types(const RunFilter& filter, const Search& jobs);

// The numbers among the names of users or groups.
std::set<uint32_t> numeric_ids(const NameSet& names);

NameSet gpu_ids(const std::set<Gpu>& gpus);

// The warning for a hit that cannot be read.
std::string left_out(const json::Value& hit, const Error& error);

// One question's pass over the job index, which visits each matching run once.
struct RunScan {
  const Search& jobs;
  const RunFilter& filter;
  Detail detail;
  const RunVisitor& visit;
  const WarningSink& warn;
  std::function<std::string()> unnamed_cluster;  // of stock documents that name none

  void run(const RunClauses& query) const;
};

}  // namespace gpuidx::elastic
