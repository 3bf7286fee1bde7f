#include "query/runs.h"

#include <pwd.h>

#include <cerrno>
#include <cstring>
#include <map>

#include "base/error.h"
#include "base/warnings.h"
#include "query/holder_map.h"

namespace gpuidx {
namespace {

// How far the clocks of this machine and the controller may differ.
constexpr Time kClockSkew = 5 * kMinute;
// A record is searchable within a second or two.
constexpr Time kUsualDelivery = 10;
constexpr Time kRecent = 31 * kDay;

void check_users(Reader& store, const NameSet& unseen) {
  for (const std::string& name : unseen) {
    errno = 0;
    if (to_uint32(name) || getpwnam(name.c_str()) != nullptr) continue;
    const int lookup_error = errno == ENOENT || errno == ESRCH ? 0 : errno;
    RunFilter theirs;
    theirs.users = {name};
    if (has_any_run(store, theirs)) continue;
    if (lookup_error != 0) {
      fail("the store has no run of '{:.80}', and this machine cannot look users up just now: {}",
           name, std::strerror(lookup_error));
    }
    fail("unknown user '{:.80}': neither this machine nor the store knows the name", name);
  }
}

// Called when no run held any of the GPUs, which may be a slip of the hand.
void check_gpus(Reader& store, const std::optional<LiveCluster>& live, const std::set<Gpu>& gpus) {
  const bool knows_nodes = live && !live->hides_nodes;
  for (size_t i = 0; knows_nodes && i < live->nodes.size(); ++i) {
    const auto lowest = gpus.lower_bound({live->nodes[i].name, 0});
    if (lowest != gpus.end() && lowest->node == live->nodes[i].name &&
        lowest->index < live->nodes[i].gpu_count()) {
      return;
    }
  }
  RunFilter ever;
  ever.gpus = gpus;
  if (has_any_run(store, ever)) return;
  const std::string name = gpus.begin()->label();
  if (knows_nodes) fail("unknown GPU {}: neither slurmctld nor the store knows it", name);
  warn(fmt::format("no run in the store has ever held {}; is the name right?", name));
}

}  // namespace

bool is_own_store(const SiteConfig& site, Reader& store) {
  if (!site.slurm || site.cluster.empty()) return false;
  if (!site.spool.empty() || !site.store.socket.empty()) return true;
  const RunFilter own_runs{{now() - kRecent}, {site.cluster}};
  return has_any_record(store, Kind::kMark, {{}, {site.cluster}}) || has_any_run(store, own_runs);
}

std::optional<LiveCluster> ask_own_controller(const SiteConfig& site, Reader& store,
                                              const NameSet& clusters) {
  if (!allows(clusters, site.cluster) || !site.slurm || !is_own_store(site, store))
    return std::nullopt;
  return ask_controller(*site.slurm);
}

RunQuery::RunQuery(SiteConfig site, RunFilter filter, Scope scope)
    : site_(std::move(site)),
      filter_(std::move(filter)),
      stored_(filter_),
      store_(open_reader(site_.store, warn_incomplete)),
      coverage_(*store_, filter_.clusters) {
  filter_.skips_drains |= scope == kRunning;
  const bool wants_running =
      filter_.allows_state(State::kRunning) || filter_.allows_state(State::kSuspended);
  if (!store_->shows_everyone() && filter_.users.empty() && filter_.jobs.empty()) {
    warn("this covers only the jobs that you may see; --me asks for your own");
  }
  if (scope != kStored && wants_running) find_running();
  if (scope == kRunning) return;
  find_on_the_way();
  warn_of_gaps();
}

RunQuery RunQuery::with_filter(RunFilter filter) const {
  RunQuery other = *this;
  other.filter_ = other.stored_ = std::move(filter);
  other.running_.clear();
  other.find_running();
  other.warn_of_gaps();
  return other;
}

const std::optional<LiveCluster>& RunQuery::live() {
  if (std::exchange(has_asked_, true)) return live_;
  try {
    live_ = ask_own_controller(site_, *store_, filter_.clusters);
  } catch (const Error& error) {
    warn_incomplete(fmt::format("running jobs are missing: {}", error.what()));
  }
  return live_;
}

void RunQuery::find_running() {
  const std::optional<LiveCluster>& cluster = live();
  if (!cluster) return;
  const bool is_told = std::exchange(has_told_of_hidden_, true) || !store_->shows_everyone();
  if (!is_told && cluster->hides_jobs && (cluster->hides_nodes || !hidden_gpus(*cluster).empty())) {
    warn("other users' running jobs are missing: PrivateData hides them");
  }
  std::map<uint32_t, const Run*> matching;
  for (const Run& run : cluster->runs) {
    if (filter_.matches(run)) matching[run.jobid] = &run;
  }
  if (matching.empty()) return;

  const RunFilter just_ended{{cluster->time - kClockSkew}, {cluster->cluster}};
  store_->runs(just_ended, Detail::kBrief, [&](const Run& stored) {
    const auto found = matching.find(stored.jobid);
    if (found == matching.end()) return;
    // A run that a resize ended is stored under another id.
    const bool was_resized = stored.start == found->second->start && stored.elapsed() > 0;
    if (was_resized || stored.run_id == found->second->run_id) matching.erase(found);
  });
  for (const auto& [jobid, run] : matching) {
    running_.push_back(*run);
    stored_.except_run_ids.insert(run->run_id);  // so that one that ends just now counts once
  }
}

// A sender that cannot reach the store cannot say so there either.
void RunQuery::find_on_the_way() {
  if (!live_) return;
  const std::optional<Time> delivered = coverage_.delivered_through(live_->cluster);
  if (!delivered && site_.spool.empty()) return;
  RunFilter any_gpu = filter_;
  any_gpu.gpus.clear();
  any_gpu.gpu_types.clear();
  any_gpu.nodes.clear();
  std::multimap<uint32_t, const Run*> awaited;
  for (const Run& run : live_->ended) {
    if (run.end >= delivered.value_or(0) && any_gpu.matches(run)) awaited.emplace(run.jobid, &run);
  }
  if (awaited.empty()) return;

  // A job can be requeued for as long after its end as slurmctld remembers it.
  const Time memory = live_->time - live_->remembers_since;
  const RunFilter recent{{live_->remembers_since - memory}, {live_->cluster}};
  store_->runs(recent, Detail::kBrief, [&](const Run& stored) {
    for (auto [next, last] = awaited.equal_range(stored.jobid); next != last;) {
      const Run& run = *next->second;
      next =
          stored.end >= run.end - (run.nodes.empty() ? memory : 1) ? awaited.erase(next) : ++next;
    }
  });
  size_t late = 0;
  for (const auto& [jobid, run] : awaited) {
    on_the_way_.push_back(*run);
    late += live_->time - run->end > kUsualDelivery ? 1 : 0;
  }
  if (late == 0) return;
  warn_incomplete(fmt::format(
      "the store is behind: {} run(s) that slurmctld saw end are missing; see gpuidx status",
      late));
}

void RunQuery::warn_of_gaps() {
  const auto tell = coverage_.lacks_runs(filter_.window) ? warn_incomplete : warn;
  for (const std::string& gap : coverage_.gaps_in(filter_.window)) {
    if (told_gaps_.insert(gap).second) tell(gap);
  }
}

void RunQuery::warn_if_pruned(Kind kind) {
  const std::string gap = coverage_.pruned_from(kind, filter_.window);
  const bool is_news = coverage_.pruned_from(Kind::kRun, filter_.window).empty();
  if (!gap.empty() && is_news && told_gaps_.insert(gap).second) warn(gap);
}

void RunQuery::check_names(NameSet unseen_users, bool found_any) {
  for (size_t i = 0; live_ && i < live_->runs.size(); ++i)
    unseen_users.erase(live_->runs[i].username);
  check_users(*store_, unseen_users);
  if (!found_any && !filter_.gpus.empty()) check_gpus(*store_, live_, filter_.gpus);
}

void RunQuery::for_each(Detail detail, const RunVisitor& visit) {
  NameSet unseen_users = filter_.users;
  bool found_any = false;
  const RunVisitor take = [&](const Run& run) {
    found_any = true;
    unseen_users.erase(run.username);
    visit(run);
  };
  store_->runs(stored_, detail, take);
  for (const Run& run : running_) take(run);
  check_names(std::move(unseen_users), found_any);
}

void RunQuery::start_at_first_run() {
  Time earliest = filter_.window.to;
  for_each(Detail::kBrief, [&](const Run& run) { earliest = std::min(earliest, run.start); });
  filter_.window.from = stored_.window.from = earliest;
  warn_of_gaps();
}

}  // namespace gpuidx
