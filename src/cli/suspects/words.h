#pragma once

// How a row of `suspects` is put to people and to programs.

#include "cli/output/table.h"
#include "query/fleet.h"

namespace gpuidx::cli {

Fields suspect_fields(const Suspicion& row);

// The columns that are worth showing for this answer, as -o names them.
std::string usual_suspect_format(const SuspectAnswer& answer);

// What was examined and found in each cluster.
Strings summarise(const SuspectAnswer& answer);

// Why a verdict could not be expected, for each cluster where that is so.
Strings shortcomings(const SuspectAnswer& answer);

// What the next steps on a row depend on.
struct SuspectContext {
  std::string local_cluster;  // that Slurm's commands reach without -M, if that is known
  std::vector<health::Standing> standings = {};

  // Null if nothing is known of the present, or the row is about a card that has gone.
  const health::Standing* standing_of(const Suspicion& row) const;
  std::string drain_command(const Suspicion& row) const;
};

// Empty unless its names are safe to paste into a shell: a job that runs one task on each card of
// the node, where the row has alternatives.
std::string deciding_command(const Suspicion& row, const SuspectContext& context);

// One screen on a row: what happened, what speaks against the users' code, and what to do.
Strings explain(const Suspicion& row, const SuspectContext& context, bool draws_runs);

std::string suspect_to_json(const Suspicion& row, const SuspectContext& context);

}  // namespace gpuidx::cli
