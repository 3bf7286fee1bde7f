#pragma once

// How a row of `suspects` is put to people and to programs.

#include "cli/output/table.h"
#include "query/suspect_search.h"

namespace gpuidx::cli {

Fields suspect_fields(const Suspicion& row);

// The columns that are worth showing for this answer, as -o names them.
std::string usual_suspect_format(const SuspectAnswer& answer);

// What was examined and found in each cluster.
Strings summarise(const SuspectAnswer& answer);

// Why a verdict could not be expected, for each cluster where that is so.
Strings shortcomings(const SuspectAnswer& answer);

// Empty unless the row calls for it and its names are plain enough to paste into a shell.
// `local_cluster` is the one that scontrol reaches without -M, if that is known.
std::string drain_command(const Suspicion& row, const std::string& local_cluster);

// Likewise: a job that runs one task on each card of the node, where the row has alternatives.
std::string deciding_command(const Suspicion& row, const std::string& local_cluster);

// One screen on a row: what happened, what speaks against the users' code, and what to do.
Strings explain(const Suspicion& row, const std::string& local_cluster, bool draws_runs);

std::string suspect_to_json(const Suspicion& row, const std::string& local_cluster);

}  // namespace gpuidx::cli
