#pragma once

#include "query/runs.h"
#include "record/action.h"
#include "record/health.h"

namespace gpuidx {

// Something that happened to a card or a node.
struct Happening {
  HealthEvent event;  // of a drain or a resume, only where and when
  std::optional<Action> action = {};
  Time ended = 0;
  std::vector<Run> runs = {};  // that held the card meanwhile
};

// What began in the query's window on its nodes, by time. The Xids that programs cause come only
// with `wants_all`.
std::vector<Happening> find_happenings(RunQuery& query, bool wants_all);

}  // namespace gpuidx
