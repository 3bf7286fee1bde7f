#pragma once

#include "query/runs.h"

namespace gpuidx {

// Each account's parent, as slurmdbd has it now; none where it has no part in the answer.
std::map<std::string, std::string> present_parents(RunQuery& query);

// The accounts below those of the filter. As in sreport, the present tree counts. Without
// slurmdbd, the runs of the window tell theirs.
NameSet accounts_below(RunQuery& query);

}  // namespace gpuidx
