#pragma once

#include <optional>
#include <vector>

#include "cluster/live.h"
#include "cluster/site_config.h"
#include "store/reader.h"

namespace gpuidx::cli {

// Stops at the first.
bool has_any_run(Reader& store, const RunFilter& filter);

// Whether this machine's cluster is one of the store's: slurm.conf sends its records there, or the
// store holds its mark or one of its runs of the last 31 days.
bool is_own_store(const SiteConfig& site, Reader& store);

// What slurmctld says now. Silently nothing where it has no part in the answer: there is no
// slurm.conf, `clusters` names only others, or the store is another cluster's. If it cannot be
// reached, warns that running jobs are missing.
std::optional<LiveCluster> ask_own_cluster(const SiteConfig& site, Reader& store,
                                           const NameSet& clusters = {});

// The live runs that match, less those that the store has because they ended meanwhile. Add them to
// what the store says for filter_without(filter, them). Warns if PrivateData hides some.
std::vector<Run> running_runs(const std::optional<LiveCluster>& live, Reader& store,
                              const RunFilter& filter);

// The filter, less these runs, so that one that ends just now still counts once.
RunFilter filter_without(RunFilter filter, const std::vector<Run>& runs);

// All of the above: every matching run once, running or stored, in no stated order.
// Throws Error for a user or GPU of the filter that nobody knows.
void for_each_run(const SiteConfig& site, Reader& store, const RunFilter& filter, Detail detail,
                  const RunVisitor& visit);

// The same, sorted by cluster, job and start.
std::vector<Run> find_runs(const SiteConfig& site, Reader& store, const RunFilter& filter,
                           Detail detail = Detail::kBrief);

}  // namespace gpuidx::cli
