#include "query/runs.h"

#include <pwd.h>

#include <map>
#include <tuple>

#include "cli/command.h"
#include "query/holder_map.h"
#include "base/error.h"

namespace gpuidx::cli {
namespace {

// How far the clocks of this machine and the controller may differ.
constexpr Time kClockSkew = 5 * kMinute;
constexpr Time kRecent = 31 * kDay;

bool wants_live_runs(const RunFilter& filter) {
  return filter.states.empty() ||
         filter.states.count("RUNNING") + filter.states.count("SUSPENDED") != 0;
}

bool has_hidden_holders(const LiveCluster& live) {
  for (const MapNode& node : make_gpu_map(live).nodes) {
    for (const MapGpu& gpu : node.gpus) {
      if (gpu.state == MapGpu::kInUse || gpu.state == MapGpu::kUnknown) return true;
    }
  }
  return live.hides_nodes;
}

void check_users(Reader& store, const NameSet& unseen) {
  for (const std::string& name : unseen) {
    if (to_uint32(name) || getpwnam(name.c_str()) != nullptr) continue;
    RunFilter theirs;
    theirs.users = {name};
    if (!has_any_run(store, theirs)) {
      fail("unknown user '{:.80}': neither this machine nor the store knows the name", name);
    }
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

bool has_any_run(Reader& store, const RunFilter& filter) {
  struct Found {};
  try {
    store.runs(filter, Detail::kBrief, [](const Run& /*run*/) { throw Found(); });
  } catch (const Found&) {
    return true;
  }
  return false;
}

bool is_own_store(const SiteConfig& site, Reader& store) {
  if (!site.slurm || site.cluster.empty()) return false;
  if (!site.spool.empty()) return true;
  RecordFilter own_marks;
  own_marks.clusters = {site.cluster};
  bool has_mark = false;
  store.records(Kind::kMark, own_marks, [&](const json::Value& /*mark*/) { has_mark = true; });
  RunFilter own_runs;
  own_runs.clusters = {site.cluster};
  own_runs.window.from = now() - kRecent;
  return has_mark || has_any_run(store, own_runs);
}

std::optional<LiveCluster> ask_own_cluster(const SiteConfig& site, Reader& store,
                                           const NameSet& clusters) {
  if (!clusters.empty() && clusters.count(site.cluster) == 0) return std::nullopt;
  if (!site.slurm || !is_own_store(site, store)) return std::nullopt;
  try {
    return ask_controller(*site.slurm);
  } catch (const Error& error) {
    warn(fmt::format("running jobs are missing: {}", error.what()));
    return std::nullopt;
  }
}

std::vector<Run> running_runs(const std::optional<LiveCluster>& live, Reader& store,
                              const RunFilter& filter) {
  if (!live || !wants_live_runs(filter)) return {};
  if (live->hides_jobs && has_hidden_holders(*live)) {
    warn("other users' running jobs are missing: PrivateData hides them");
  }
  std::map<uint32_t, const Run*> matching;
  for (const Run& run : live->runs) {
    if (filter.matches(run)) matching[run.jobid] = &run;
  }
  if (matching.empty()) return {};
  RunFilter just_ended;
  just_ended.clusters = {live->cluster};
  just_ended.window.from = live->time - kClockSkew;
  store.runs(just_ended, Detail::kBrief, [&](const Run& stored) {
    const auto found = matching.find(stored.jobid);
    if (found == matching.end()) return;
    // A run that a resize ended is stored under another id.
    const bool was_resized = stored.start == found->second->start && stored.elapsed() > 0;
    if (was_resized || stored.run_id == found->second->run_id) matching.erase(found);
  });
  std::vector<Run> runs;
  runs.reserve(matching.size());
  for (const auto& [jobid, run] : matching) runs.push_back(*run);
  return runs;
}

RunFilter filter_without(RunFilter filter, const std::vector<Run>& runs) {
  for (const Run& run : runs) filter.except_run_ids.insert(run.run_id);
  return filter;
}

void for_each_run(const SiteConfig& site, Reader& store, const RunFilter& filter, Detail detail,
                  const RunVisitor& visit) {
  const std::optional<LiveCluster> live =
      wants_live_runs(filter) ? ask_own_cluster(site, store, filter.clusters) : std::nullopt;
  const std::vector<Run> running = running_runs(live, store, filter);
  NameSet unseen_users = filter.users;
  bool found_any = false;
  const RunVisitor take = [&](const Run& run) {
    found_any = true;
    unseen_users.erase(run.username);
    visit(run);
  };
  store.runs(filter_without(filter, running), detail, take);
  for (const Run& run : running) take(run);
  if (live) {
    for (const Run& run : live->runs) unseen_users.erase(run.username);
  }
  check_users(store, unseen_users);
  if (!found_any && !filter.gpus.empty()) check_gpus(store, live, filter.gpus);
}

std::vector<Run> find_runs(const SiteConfig& site, Reader& store, const RunFilter& filter,
                           Detail detail) {
  std::vector<Run> runs;
  for_each_run(site, store, filter, detail, [&](const Run& run) { runs.push_back(run); });
  const auto order = [](const Run& run) {
    // Within one second, a job that shrinks has more nodes earlier.
    return std::tuple(std::string_view(run.cluster), run.array_job_id.value_or(run.jobid),
                      run.array_task_id, run.start, run.end, run.is_live(),
                      ~run.total_nodes.value_or(0), std::string_view(run.run_id));
  };
  std::sort(runs.begin(), runs.end(),
            [&](const Run& a, const Run& b) { return order(a) < order(b); });
  return runs;
}

}  // namespace gpuidx::cli
