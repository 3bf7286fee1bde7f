#pragma once

#include "import/sacct_columns.h"
#include "record/run.h"

namespace gpuidx {

struct SacctRow {
  enum Content { kRun, kStep, kUnfinished };
  Content content = kRun;
  Run run;
  bool has_started = true;  // which a run of no length does not show without NodeList
};

// Throws Error, naming what to add, unless the columns suffice to tell one run from another.
void check_sacct_columns(const SacctColumns& layout);

// `cells` has one for each column. Times are local. The run has no run_id yet, and no cluster
// unless the row names one. Throws Error.
SacctRow read_sacct_row(const SacctColumns& layout, const Strings& cells);

// The plugin's id for the same run, once its cluster is set.
std::string sacct_run_id(const SacctRow& row);

// Whether its id is like 812.0 or 812.batch.
bool has_step_id(const SacctColumns& layout, const Strings& cells);

// Whether columns that we do not otherwise check look right, so that no value has slipped.
bool fits_header(const SacctColumns& layout, const Strings& cells);

// An array task's own id is in JobIDRaw alone. Without it, the array's id stands in.
bool lacks_own_jobid(const Run& run);

}  // namespace gpuidx
