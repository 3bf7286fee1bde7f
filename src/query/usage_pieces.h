#pragma once

#include "analysis/used_time.h"
#include "query/runs.h"

namespace gpuidx {

struct UsageJoin {
  // Gets each matching run once, in no stated order. Both are valid only during the call.
  std::function<void(const Run&, const UsageIndex&)> visit;
  // Also the runs without usage, and a stand-in for each job of which there is only usage.
  bool wants_all = false;
  Detail detail = Detail::kBrief;
};

// Goes through the query's window a piece at a time, so that memory does not grow with it. Without
// `edges`, a run comes with the records of its whole length. With edges that span the window, the
// store adds up what it can, and only used_time and effort between two of them may be asked for.
void join_usage(RunQuery& query, const std::vector<Time>& edges, const UsageJoin& join);

// The records of the runs' whole length.
UsageIndex read_usage(Reader& store, const std::vector<Run>& runs);

}  // namespace gpuidx
