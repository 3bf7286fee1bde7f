#include <map>

#include <fmt/ranges.h>

#include "analysis/suspects/history.h"
#include "base/local_time.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/output/table.h"
#include "query/runs.h"

namespace gpuidx::cli {
namespace {

// Its id, and the start of its first run: ids wrap round.
using Job = std::pair<uint32_t, Time>;

// Slurm forgets a job within minutes of its end, so only until then can it be requeued.
constexpr Time kLatestRequeue = kDay;

bool continues(const Run& before, const Run& run) {
  if (run.user_id && before.user_id ? run.user_id != before.user_id
                                    : run.username != before.username)
    return false;
  if (before.state == State::kResizing || before.state == State::kRequeued) return true;
  if (run.submit != 0 && run.submit == before.submit) return true;
  if (run.restart_cnt && before.restart_cnt) return run.restart_cnt > before.restart_cnt;
  return (run.submit != 0 ? run.submit : run.start) - before.end < kLatestRequeue;
}

// One for each of the runs, which are sorted by job and start.
std::vector<Job> jobs_of(const std::vector<RunOrStep>& runs) {
  std::vector<Job> jobs;
  std::map<std::pair<std::string, uint32_t>, size_t> latest;
  std::set<uint32_t> reused;
  for (const Run& run : runs) {
    const auto [found, is_first] = latest.try_emplace({run.cluster, run.jobid}, jobs.size());
    const size_t before = std::exchange(found->second, jobs.size());
    const bool is_same = !is_first && continues(runs[before], run);
    if (!is_first && !is_same) reused.insert(run.jobid);
    jobs.push_back(is_same ? jobs[before] : Job(run.jobid, run.start));
  }
  if (!reused.empty()) {
    warn(
        fmt::format("{:.200} names two jobs or more, as ids are used again; each counts by itself, "
                    "and -S or -u picks one",
                    fmt::format("{}", fmt::join(reused, ","))));
  }
  return jobs;
}

struct CommonGpu {
  std::string cluster;
  Gpu gpu;
  std::string type;
  std::set<std::pair<Job, std::string>> jobs;  // or steps, with their labels
  size_t total = 0;                            // the jobs asked about, on its cluster
  bool lacks_indices = false;

  // It then stands for a node on which some of the jobs' indices are unknown.
  bool is_node() const { return gpu.index == suspects::kUnknownIndex; }
};

std::vector<CommonGpu> common_gpus(const std::vector<RunOrStep>& runs, const RunFilter& filter) {
  std::map<std::pair<std::string, Gpu>, CommonGpu> by_gpu;
  std::map<std::string, std::set<std::pair<Job, std::string>>> jobs_of_cluster;
  const std::vector<Job> jobs = jobs_of(runs);
  // With no other job to compare it with, a job's runs are compared.
  const bool is_one_job =
      !filter.jobs.empty() && std::all_of(runs.begin(), runs.end(), [&](const RunOrStep& run) {
        return !run.step && run.cluster == runs[0].cluster && jobs[&run - runs.data()] == jobs[0];
      });
  for (size_t i = 0; i < runs.size(); ++i) {
    const RunOrStep& run = runs[i];
    const std::pair<Job, std::string> member =
        is_one_job ? std::pair(Job(run.jobid, run.start),
                               fmt::format("{}#{}", run.label(), run.restart_cnt.value_or(i) + 1))
                   : std::pair(jobs[i], run.label());
    jobs_of_cluster[run.cluster].insert(member);
    for (const GpuHold& hold : run.holds()) {
      for (const uint32_t index : hold.indices) {
        if (!filter.selects(hold, index)) continue;
        CommonGpu& common = by_gpu[{run.cluster, {hold.node, index}}];
        if (!hold.type.empty()) common.type = hold.type;
        common.jobs.insert(member);
      }
    }
    suspects::for_each_place(run, [&](const std::string& node, uint32_t index) {
      if (!filter.gpus.empty() || (!filter.nodes.empty() && filter.nodes.count(node) == 0)) return;
      CommonGpu& whole_node = by_gpu[{run.cluster, {node, suspects::kUnknownIndex}}];
      whole_node.jobs.insert(member);
      whole_node.lacks_indices |= index == suspects::kUnknownIndex;
    });
  }
  std::vector<CommonGpu> shared;
  for (auto& [key, common] : by_gpu) {
    std::tie(common.cluster, common.gpu) = key;
    common.total = jobs_of_cluster[common.cluster].size();
    if (common.jobs.size() > 1 && common.is_node() == common.lacks_indices)
      shared.push_back(std::move(common));
  }
  std::stable_sort(shared.begin(), shared.end(), [](const CommonGpu& a, const CommonGpu& b) {
    return a.jobs.size() > b.jobs.size();
  });
  return shared;
}

void warn_of_uncompared(const Arguments& arguments, const std::vector<RunOrStep>& runs) {
  std::multimap<uint32_t, const Run*> by_id;
  for (const Run& run : runs) {
    for (const uint32_t id : {run.jobid, run.array_job_id.value_or(0), run.het_job_id})
      by_id.emplace(id, &run);
  }
  Strings absent;
  for (const std::string& asked : arguments.list("jobs")) {
    const JobSelector job = parse_job_selector(asked);
    const auto [first, last] = by_id.equal_range(job.id);
    if (std::none_of(first, last, [&](const auto& each) { return job.matches(*each.second); }))
      absent.push_back(asked);
  }
  if (!absent.empty()) warn(fmt::format("no run of job {:.200} was found", join(absent, ",")));
  Strings vague;
  for (const Run& run : runs) {
    const bool lacks_indices =
        !run.gpu_alloc || std::any_of(run.holds().begin(), run.holds().end(),
                                      [](const GpuHold& hold) { return hold.indices.empty(); });
    if (lacks_indices && (vague.empty() || vague.back() != job_label(run))) {
      vague.push_back(job_label(run));
    }
  }
  if (!vague.empty()) {
    warn(fmt::format("these jobs may share more, since their GPU indices are not known: {:.200}",
                     join(vague, ",")));
  }
}

std::string common_to_json(const CommonGpu& common) {
  json::Builder out;
  out.object().text("cluster", common.cluster);
  if (!common.is_node()) out.text("gpu_id", common.gpu.id());
  out.text("node", common.gpu.node);
  if (!common.is_node()) out.integer("gpu_index", common.gpu.index);
  out.text_if("gpu_type", common.type).integer("jobs", static_cast<int64_t>(common.jobs.size()));
  out.integer("total_jobs", static_cast<int64_t>(common.total)).array("jobids");
  for (const auto& [job, label] : common.jobs) out.integer(json::Builder::kItem, job.first);
  out.end().array("labels");
  for (const auto& [job, label] : common.jobs) out.text(json::Builder::kItem, label);
  return out.finish();
}

Fields common_fields(const CommonGpu& common) {
  Strings labels;
  for (const auto& [job, label] : common.jobs) labels.push_back(label);
  return {{{"GPU"}, common.is_node() ? common.gpu.node + ":?" : common.gpu.label()},
          {{"Type"}, common.type},
          {{"Jobs", Column::kNumber}, std::to_string(labels.size())},
          {{"Of", Column::kNumber}, std::to_string(common.total)},
          {{"JobIDs"}, join(labels, ",")},
          {{"Cluster"}, common.cluster},
          {{"Node"}, common.gpu.node},
          {{"IDX", Column::kNumber}, common.is_node() ? "" : std::to_string(common.gpu.index)}};
}

int run_common(const Arguments& arguments) {
  const std::vector<Column> columns = headings_of(common_fields({}));
  if (Table(arguments, columns).listed_fields()) return 0;
  const RunFilter filter = read_filter(arguments, local_midnight(now()), true);
  const StepSelection steps = read_steps(arguments);
  RunQuery query(read_site(arguments), filter_for_jobs(filter, steps));
  const std::vector<RunOrStep> runs = find_runs_and_steps(query, filter, steps, Detail::kBrief);
  warn_of_uncompared(arguments, runs);
  const std::vector<CommonGpu> shared = common_gpus(runs, filter);
  const bool spans_clusters = !runs.empty() && runs[0].cluster != runs.back().cluster;
  Table table(arguments, columns,
              std::string(spans_clusters ? "Cluster," : "") + "GPU,Type,Jobs,Of,JobIDs");
  table.print(shared, common_fields, common_to_json);
  if (shared.empty() && table.is_for_people()) {
    warn(runs.empty() ? "no run matches" : "no two of these jobs are known to share a GPU");
  }
  return 0;
}

const Registration kCommon({
    "common",
    "which GPUs these jobs share, most shared first",
    kJobOperands,
    {{"common 812 840 977", "what three failed jobs have in common"},
     {"common 87", "the same for the runs of a job that was requeued"},
     {"common -j 812.2,840.0", "the same for two steps"},
     {"common -j 812 -s F", "the same for the failed tasks of an array"},
     {"common -u ada -s F,NF -S now-7days", "the same for a user's failures of a week"}},
    filter_options() + step_options() + table_options() + store_options(),
    run_common,
    "Lists the GPUs that two or more of the jobs held, at any time. A requeued job counts once,\n"
    "unless it is the only one: its runs are then compared, and 87#2 is the second.\n"
    "Where indices are unknown, as in imported runs, n1:? stands for the node that they share.",
});

}  // namespace
}  // namespace gpuidx::cli
