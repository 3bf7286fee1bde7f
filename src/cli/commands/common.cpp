#include <map>

#include "base/error.h"
#include "base/local_time.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/output/table.h"
#include "query/runs.h"

namespace gpuidx::cli {
namespace {

struct CommonGpu {
  std::string cluster;
  Gpu gpu;
  std::string type;
  std::map<uint32_t, std::string> jobs;  // labels by id, so that a requeued job counts once
  size_t total = 0;                      // the jobs asked about, on its cluster
};

std::vector<CommonGpu> common_gpus(const std::vector<Run>& runs, const RunFilter& filter) {
  std::map<std::pair<std::string, Gpu>, CommonGpu> by_gpu;
  std::map<std::string, NameSet> jobs_of_cluster;
  for (const Run& run : runs) {
    jobs_of_cluster[run.cluster].insert(job_label(run));
    for (const GpuHold& hold : run.holds()) {
      for (const uint32_t index : hold.indices) {
        if (!filter.selects(hold, index)) continue;
        CommonGpu& common = by_gpu[{run.cluster, {hold.node, index}}];
        if (!hold.type.empty()) common.type = hold.type;
        common.jobs[run.jobid] = job_label(run);
      }
    }
  }
  std::vector<CommonGpu> shared;
  for (auto& [key, common] : by_gpu) {
    std::tie(common.cluster, common.gpu) = key;
    common.total = jobs_of_cluster[common.cluster].size();
    if (common.jobs.size() > 1) shared.push_back(std::move(common));
  }
  std::stable_sort(shared.begin(), shared.end(), [](const CommonGpu& a, const CommonGpu& b) {
    return a.jobs.size() > b.jobs.size();
  });
  return shared;
}

void warn_of_uncompared(const Arguments& arguments, const std::vector<Run>& runs) {
  for (const std::string& asked : arguments.list("jobs")) {
    const JobSelector job = parse_job_selector(asked);
    if (std::none_of(runs.begin(), runs.end(), [&](const Run& run) { return job.matches(run); })) {
      warn(fmt::format("no run of job {} was found", asked));
    }
  }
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
  out.object().text("cluster", common.cluster).text("gpu_id", common.gpu.id());
  out.text("node", common.gpu.node).integer("gpu_index", common.gpu.index);
  out.text_if("gpu_type", common.type).integer("jobs", static_cast<int64_t>(common.jobs.size()));
  out.integer("total_jobs", static_cast<int64_t>(common.total)).array("jobids");
  for (const auto& [jobid, label] : common.jobs) out.integer(json::Builder::kItem, jobid);
  return out.finish();
}

Table make_common_table(const Arguments& arguments, bool with_cluster) {
  return {arguments,
          {{"GPU"},
           {"Type"},
           {"Jobs", Column::kNumber},
           {"Of", Column::kNumber},
           {"JobIDs"},
           {"Cluster"},
           {"Node"},
           {"IDX", Column::kNumber}},
          fmt::format("{}GPU,Type,Jobs,Of,JobIDs", with_cluster ? "Cluster," : "")};
}

int run_common(const Arguments& arguments) {
  if (make_common_table(arguments, false).listed_fields()) return 0;
  const RunFilter filter = read_filter(arguments, local_midnight(now()));
  const std::vector<Run> runs = RunQuery(read_site(arguments), filter).sorted();
  warn_of_uncompared(arguments, runs);
  const std::vector<CommonGpu> shared = common_gpus(runs, filter);
  if (arguments.has("json")) {
    print_json_array(shared, common_to_json);
    return 0;
  }
  Table table =
      make_common_table(arguments, !runs.empty() && runs[0].cluster != runs.back().cluster);
  for (const CommonGpu& common : shared) {
    Strings labels;
    for (const auto& [jobid, label] : common.jobs) labels.push_back(label);
    table.add({common.gpu.label(), common.type, std::to_string(labels.size()),
               std::to_string(common.total), join(labels, ","), common.cluster, common.gpu.node,
               std::to_string(common.gpu.index)});
  }
  table.print();
  if (shared.empty() && table.is_for_people()) {
    warn(runs.empty() ? "no run matches" : "no two of these jobs are known to share a GPU");
  }
  return 0;
}

const Registration kCommon({
    "common",
    "which GPUs these jobs share, most shared first",
    "",
    {{"common -j 812,840,977", "what three failed jobs have in common"},
     {"common -j 812 -s F", "the same for the failed tasks of an array"},
     {"common -u ada -s F,NF -S now-7days", "the same for a user's failures of a week"}},
    filter_options() + table_options() + store_options(),
    run_common,
    "Lists the GPUs that two or more of the jobs held, at any time. A requeued job counts once.",
});

}  // namespace
}  // namespace gpuidx::cli
