#pragma once

#include "store/elastic/search.h"

namespace gpuidx::elastic {

// Where GPU documents can stand in for job records.
struct SummableDays {
  Clause days;  // on @end, for either index
  Window extent;
};

// Compares, for each day on which runs ended, the GPUs that the job records name with the GPU
// documents: how many, and of which jobs. A day differs if documents are missing, outlive their
// records, or cannot tell all, as for a run with count-only GPUs. Nothing if no day agrees, or the
// documents cannot be read.
std::optional<SummableDays> find_summable_days(const Search& jobs, const Clause& job_query,
                                               const Search& gpus, const Clause& gpu_query);

}  // namespace gpuidx::elastic
