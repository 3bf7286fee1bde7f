#pragma once

#include "cluster/live.h"
#include "cluster/site_config.h"
#include "query/coverage.h"

namespace gpuidx {

// Whether this machine's cluster is one of the store's: slurm.conf sends its records there, or the
// store holds its sender's status or one of its runs of the last 31 days.
bool is_own_store(const SiteConfig& site, Reader& store);

// Nothing where slurmctld has no part in an answer on these clusters from this store. Throws Error.
std::optional<LiveCluster> ask_own_controller(const SiteConfig& site, Reader& store,
                                              const NameSet& clusters);

// The runs that match a filter, from the store and from slurmctld. Making one warns of what the
// answer does not cover, so no command can have the one without the other.
class RunQuery {
 public:
  enum Scope { kAll, kStored, kRunning };

  RunQuery(SiteConfig site, RunFilter filter, Scope scope = kAll);

  // Another question of the same moment, without the warnings that this one has given.
  RunQuery with_filter(RunFilter filter) const;

  // Every run once, in no stated order. Throws Error for a user or GPU that nobody knows.
  void for_each(Detail detail, const RunVisitor& visit);

  // For those who let the store add up: the running runs, and the filter for all the others.
  const std::vector<Run>& running() const { return running_; }
  const RunFilter& stored_filter() const { return stored_; }
  // Sums would show a mistyped user or GPU as no time.
  void refuse_unknown_names() { check_names(filter_.users, !running_.empty()); }

  // Those that slurmctld has seen end and that the store does not have yet; see LiveCluster::ended.
  const std::vector<Run>& on_the_way() const { return on_the_way_; }

  // For an answer that also rests on records of this kind.
  void warn_if_pruned(Kind kind);

  // Moves the start of the window to that of the first run.
  void start_at_first_run();

  // What slurmctld said; it is asked once. Silently nothing where it has no part in the answer:
  // there is no slurm.conf, the filter names other clusters, or the store is another cluster's.
  const std::optional<LiveCluster>& live();

  const SiteConfig& site() const { return site_; }
  const RunFilter& filter() const { return filter_; }
  const Coverage& coverage() const { return coverage_; }
  Reader& store() { return *store_; }

 private:
  void find_running();
  void find_on_the_way();
  void warn_of_gaps();
  void check_names(NameSet unseen_users, bool found_any);

  SiteConfig site_;
  RunFilter filter_;
  RunFilter stored_;
  std::shared_ptr<Reader> store_;
  Coverage coverage_;
  NameSet told_gaps_;
  bool has_asked_ = false;
  bool has_told_of_hidden_ = false;
  std::optional<LiveCluster> live_;
  std::vector<Run> running_;
  std::vector<Run> on_the_way_;
};

}  // namespace gpuidx
