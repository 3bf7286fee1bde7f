#pragma once

#include <functional>
#include <vector>

#include "cli/output/table.h"
#include "query/steps.h"
#include "record/card.h"

namespace gpuidx::cli {

// One line of `gpuidx jobs`.
struct JobRow {
  const RunOrStep& run;
  const GpuHold* hold;  // null if the run has no GPUs here, or they are unknown
  const Card* card;
};

struct JobField {
  Column column;
  std::function<Cell(const JobRow&)> cell;
  bool needs_whole_record = false;
};

// An abbreviation means the first that it fits.
const std::vector<JobField>& job_fields();

}  // namespace gpuidx::cli
