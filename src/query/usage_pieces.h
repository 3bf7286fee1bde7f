#pragma once

#include "analysis/used_time.h"
#include "query/runs.h"

namespace gpuidx {

struct UsageJoin {
  // Gets a matching run with some of its usage, perhaps several times, and no second twice. That
  // is fit to be added up between two of the edges, and for nothing finer.
  std::function<void(const Run&, const UsageIndex&)> visit;
  // If set, gets usage of the jobs that had no matching run at its time.
  UsageVisitor visit_unmatched = nullptr;
};

// Goes through the query's window, which `edges` span, a piece at a time, so that memory does not
// grow with it. The store adds up what it can.
void join_usage(RunQuery& query, const std::vector<Time>& edges, const UsageJoin& join);

}  // namespace gpuidx
