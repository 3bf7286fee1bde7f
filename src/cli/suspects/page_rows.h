#pragma once

#include <set>
#include <string>
#include <vector>

#include "cli/output/table.h"
#include "store/reader.h"

namespace gpuidx::cli {

// The ranking of `gpuidx suspects` with its defaults, for other reports. No text is escaped.
struct SuspectRows {
  std::vector<Column> columns;
  std::vector<Strings> rows;  // worst first; none on a healthy cluster
  Strings sentences;          // what was examined and found, or that there is too little history
  // Those with the verdict "suspect": the cluster, and the gpu_id or the node.
  std::set<std::pair<std::string, std::string>> suspects;
};

// The filter's window and clusters choose the runs that are compared; its other members only
// choose the rows, and its states are not used.
SuspectRows suspect_rows(Reader& store, const RunFilter& filter);

}  // namespace gpuidx::cli
