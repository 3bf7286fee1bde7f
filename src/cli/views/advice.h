#pragma once

#include "analysis/idleness.h"
#include "cluster/accounting.h"

namespace gpuidx::cli {

// A sentence for each thing that was wasted, with the sbatch options for next time. None unless
// the measurements are conclusive. `gpu_types` are those of the run's cluster, as far as known.
Strings advise(const Run& run, const Idleness& idleness, const RunResources& resources,
               const Strings& gpu_types);

}  // namespace gpuidx::cli
