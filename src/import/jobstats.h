#pragma once

#include <string_view>
#include <vector>

#include "record/jobstats.h"

namespace gpuidx {

// What Jobstats' "JS1:" word in an AdminComment says of GPUs; none without one, or for one that
// holds no data. Throws Error for one that is damaged.
std::vector<JobstatsGpu> read_jobstats(std::string_view comment);

}  // namespace gpuidx
