#include <map>

#include <fmt/ranges.h>
#include <deque>
#include <numeric>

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

std::vector<Job> jobs_of(const std::deque<Run>& runs) {
  std::vector<size_t> by_start(runs.size());
  std::iota(by_start.begin(), by_start.end(), 0);
  std::stable_sort(by_start.begin(), by_start.end(),
                   [&](size_t a, size_t b) { return runs[a].start < runs[b].start; });
  std::vector<Job> jobs(runs.size());
  std::map<std::pair<std::string, uint32_t>, size_t> latest;
  std::set<uint32_t> reused;
  for (const size_t position : by_start) {
    const Run& run = runs[position];
    const auto [found, is_first] = latest.try_emplace({run.cluster, run.jobid}, position);
    const size_t before = std::exchange(found->second, position);
    const bool is_same = !is_first && continues(runs[before], run);
    if (!is_first && !is_same) reused.insert(run.jobid);
    jobs[position] = is_same ? jobs[before] : Job(run.jobid, run.start);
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
  std::vector<uint32_t> rows;  // of the tally
  size_t total = 0;            // the jobs asked about, on its cluster
  bool lacks_indices = false;

  // It then stands for a node on which some of the jobs' indices are unknown.
  bool is_node() const { return gpu.index == suspects::kUnknownIndex; }
};

// Of a step it keeps little more than the label, since there may be millions.
class GpuTally {
 public:
  explicit GpuTally(const RunFilter& filter) : filter_(filter) {}

  void add(const Run& whole, const RunOrStep& part) {
    const auto [known, is_new] = positions_.try_emplace(
        fmt::format("{} {} {}", whole.cluster, whole.jobid, whole.run_id), runs_.size());
    if (is_new) runs_.push_back(whole);
    const auto row = static_cast<uint32_t>(rows_.size());
    rows_.emplace_back(known->second, part.label());
    has_steps_ |= part.step != nullptr;
    if (!part.gpu_alloc) vague_.insert(job_label(part));
    for (const GpuHold& hold : part.holds()) {
      if (hold.indices.empty()) vague_.insert(job_label(part));
      for (const uint32_t index : hold.indices) {
        if (!filter_.selects(hold, index)) continue;
        CommonGpu& common = by_gpu_[{part.cluster, {hold.node, index}}];
        if (!hold.type.empty()) common.type = hold.type;
        common.rows.push_back(row);
      }
    }
    suspects::for_each_place(part, [&](const std::string& node, uint32_t index) {
      if (!filter_.gpus.empty() || !allows(filter_.nodes, node)) return;
      CommonGpu& whole_node = by_gpu_[{part.cluster, {node, suspects::kUnknownIndex}}];
      if (whole_node.rows.empty() || whole_node.rows.back() != row) whole_node.rows.push_back(row);
      whole_node.lacks_indices |= index == suspects::kUnknownIndex;
    });
  }

  // The most shared first. Each names a member once.
  std::vector<CommonGpu> finish() {
    name_members();
    std::map<std::string, std::vector<uint32_t>> by_cluster;
    for (uint32_t row = 0; row < rows_.size(); ++row)
      by_cluster[runs_[rows_[row].first].cluster].push_back(row);
    for (auto& [cluster, rows] : by_cluster) keep_distinct(rows);
    std::vector<CommonGpu> shared;
    for (auto& [key, common] : by_gpu_) {
      std::tie(common.cluster, common.gpu) = key;
      if (common.is_node() != common.lacks_indices) continue;
      common.total = by_cluster[common.cluster].size();
      keep_distinct(common.rows);
      if (common.rows.size() > 1) shared.push_back(std::move(common));
    }
    std::stable_sort(shared.begin(), shared.end(), [](const CommonGpu& a, const CommonGpu& b) {
      return a.rows.size() > b.rows.size();
    });
    return shared;
  }

  const std::deque<Run>& runs() const { return runs_; }
  // The jobs whose indices are not all known.
  const NameSet& vague() const { return vague_; }
  const Job& job_of(uint32_t row) const { return jobs_[rows_[row].first]; }
  const std::string& label_of(uint32_t row) const { return rows_[row].second; }

 private:
  // With no other job to compare it with, a job's runs are compared.
  void name_members() {
    jobs_ = jobs_of(runs_);
    if (filter_.jobs.empty() || has_steps_) return;
    for (size_t i = 0; i < runs_.size(); ++i) {
      if (runs_[i].cluster != runs_[0].cluster || jobs_[i] != jobs_[0]) return;
    }
    for (auto& [position, label] : rows_) {
      jobs_[position].second = runs_[position].start;
      label += fmt::format("#{}", runs_[position].restart_cnt.value_or(position) + 1);
    }
  }

  void keep_distinct(std::vector<uint32_t>& rows) const {
    const auto member = [&](uint32_t row) { return std::tie(job_of(row), label_of(row)); };
    std::sort(rows.begin(), rows.end(),
              [&](uint32_t a, uint32_t b) { return member(a) < member(b); });
    rows.erase(std::unique(rows.begin(), rows.end(),
                           [&](uint32_t a, uint32_t b) { return member(a) == member(b); }),
               rows.end());
  }

  const RunFilter& filter_;
  std::deque<Run> runs_;
  std::map<std::string, uint32_t> positions_;          // in runs_
  std::vector<Job> jobs_;                              // of each run
  std::deque<std::pair<uint32_t, std::string>> rows_;  // a run's position, and a label
  std::map<std::pair<std::string, Gpu>, CommonGpu> by_gpu_;
  NameSet vague_;
  bool has_steps_ = false;
};

void warn_of_uncompared(const Arguments& arguments, const GpuTally& tally) {
  std::multimap<uint32_t, const Run*> by_id;
  for (const Run& run : tally.runs()) {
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
  if (const Strings vague(tally.vague().begin(), tally.vague().end()); !vague.empty()) {
    warn(fmt::format("these jobs may share more, since their GPU indices are not known: {:.200}",
                     join(vague, ",")));
  }
}

std::string common_to_json(const CommonGpu& common, const GpuTally& tally) {
  json::Builder out;
  out.object().text("cluster", common.cluster);
  if (!common.is_node()) out.text("gpu_id", common.gpu.id());
  out.text("node", common.gpu.node);
  if (!common.is_node()) out.integer("gpu_index", common.gpu.index);
  out.text_if("gpu_type", common.type).integer("jobs", static_cast<int64_t>(common.rows.size()));
  out.integer("total_jobs", static_cast<int64_t>(common.total)).array("jobids");
  for (const uint32_t row : common.rows) out.integer(json::Builder::kItem, tally.job_of(row).first);
  out.end().array("labels");
  for (const uint32_t row : common.rows) out.text(json::Builder::kItem, tally.label_of(row));
  return out.finish();
}

Fields common_fields(const CommonGpu& common, const GpuTally& tally) {
  Strings labels;
  labels.reserve(common.rows.size());
  for (const uint32_t row : common.rows) labels.push_back(tally.label_of(row));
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
  const std::vector<Column> columns = headings_of(common_fields({}, GpuTally({})));
  if (Table(arguments, columns).listed_fields()) return 0;
  const RunFilter filter = read_filter(arguments, local_midnight(now()), true);
  const StepSelection steps = read_steps(arguments);
  RunQuery query(read_site(arguments), filter_for_jobs(filter, steps));
  GpuTally tally(filter);
  for_each_run_and_step(query, filter, steps, Detail::kBrief,
                        [&](const Run& whole, const RunOrStep& part) { tally.add(whole, part); });
  warn_of_uncompared(arguments, tally);
  const std::vector<CommonGpu> shared = tally.finish();
  const std::deque<Run>& runs = tally.runs();
  const bool spans_clusters = std::any_of(
      runs.begin(), runs.end(), [&](const Run& run) { return run.cluster != runs[0].cluster; });
  Table table(arguments, columns,
              std::string(spans_clusters ? "Cluster," : "") + "GPU,Type,Jobs,Of,JobIDs");
  table.print(
      shared, [&](auto& common) { return common_fields(common, tally); },
      [&](auto& common) { return common_to_json(common, tally); });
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
