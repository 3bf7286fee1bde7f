#pragma once

#include <map>
#include "record/action.h"
#include "store/reader.h"

namespace gpuidx {

// What the watchdog did from some time on, or to these runs: by run id, and oldest first.
using JobActions = std::map<std::string, std::vector<Action>>;
JobActions read_job_actions(Reader& store, Time since);
JobActions read_job_actions(Reader& store, const std::vector<Run>& runs);

}  // namespace gpuidx
