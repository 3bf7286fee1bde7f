#pragma once

#include "store/elastic/run_query.h"
#include "store/reader.h"

namespace gpuidx::elastic {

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
