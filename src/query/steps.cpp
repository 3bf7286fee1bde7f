#include "query/steps.h"

#include <fmt/format.h>

#include <map>

#include "base/warnings.h"
#include "query/sorted_runs.h"

namespace gpuidx {
namespace {

// A step ends on its node a little after slurmctld ends its job, and the clocks differ.
constexpr Time kStepSlack = 10 * kMinute;

constexpr const char* kNoSuchStep =
    "no record of step {:.200}; it may still run, or be folded with others. --steps lists them";
constexpr const char* kNoStepYet =
    "a step shows once it has ended, so for {:.200} this shows the whole job";
constexpr const char* kNoSteps =
    "steps are not recorded for {:.200}: this shows the whole job, whose GPUs, times and state may "
    "not be the step's";

using JobKey = std::pair<std::string, uint32_t>;

std::vector<Step> read_steps(RunQuery& query, const std::vector<Run>& runs) {
  const RunFilter& filter = query.filter();
  RecordFilter records{filter.window, filter.clusters};
  if (filter.picks_runs() || !filter.nodes.empty() || !filter.gpus.empty()) {
    for (const JobSelector& job : filter.jobs) records.jobids.insert(job.id);
    for (const Run& run : runs) records.jobids.insert(run.jobid);
    if (records.jobids.empty()) return {};
  }
  query.warn_if_pruned(Kind::kStep);
  return read_all(query.store(), Kind::kStep, records, step_from_json);
}

// The run during which the step started; a stand-in if the store lacks it.
Run run_of(const Step& step, const std::multimap<JobKey, const Run*>& runs) {
  const Run* nearest = nullptr;
  Time least = kStepSlack;
  for (auto [next, last] = runs.equal_range({step.cluster, step.jobid}); next != last; ++next) {
    const Run& run = *next->second;
    const Time distance = std::max({Time{0}, run.start - step.start, step.start - run.end});
    if (distance > least) continue;
    nearest = &run;
    least = distance;
  }
  if (nearest != nullptr) return *nearest;
  Run stand_in;
  stand_in.cluster = step.cluster;
  stand_in.jobid = step.jobid;
  stand_in.username = step.username;
  return stand_in;
}

// The job's own holds tell the types and shares.
GpuAllocation gpus_of(const Step& step, const Run& run) {
  GpuAllocation holds;
  std::set<uint32_t> left(step.gpus.begin(), step.gpus.end());
  for (const GpuHold& hold : run.holds()) {
    if (hold.node != step.node) continue;
    GpuHold part = hold;
    part.indices.clear();
    for (const uint32_t index : hold.indices) {
      if (left.erase(index) != 0) part.indices.push_back(index);
    }
    if (!part.indices.empty()) holds.push_back(std::move(part));
  }
  if (!left.empty()) holds.push_back({step.node, "gpu", "", {left.begin(), left.end()}, 0, {}, 0});
  return holds;
}

std::vector<RunOrStep> joined(std::vector<Step> steps, const std::vector<Run>& runs) {
  std::multimap<JobKey, const Run*> by_job;
  for (const Run& run : runs) by_job.emplace(JobKey(run.cluster, run.jobid), &run);
  std::vector<RunOrStep> parts;
  const auto whole_step = [](const RunOrStep& part) {
    return part.cluster + part.run_id + part.label();
  };
  NameSet failed;
  for (Step& step : steps) {
    Run run = run_of(step, by_job);
    run.gpu_alloc = gpus_of(step, run);
    run.nodes = step.node;
    run.start = step.start;
    run.end = step.end;
    run.exit_code = step.exit_code;
    run.incomplete.clear();
    parts.push_back({std::move(run), std::make_shared<Step>(std::move(step))});
    if (parts.back().step->has_failed()) failed.insert(whole_step(parts.back()));
  }
  for (RunOrStep& part : parts)
    part.state = failed.count(whole_step(part)) != 0 ? State::kFailed : State::kCompleted;
  return parts;
}

const char* why_no_steps(Reader& store, const std::vector<Run>& runs) {
  if (runs.empty()) return "no run matches";
  if (std::any_of(runs.begin(), runs.end(), std::mem_fn(&Run::is_live))) {
    return "no step is recorded yet; a step of a running job shows once the step has ended";
  }
  if (has_any_record(store, Kind::kStep, {})) return "no steps of these jobs are recorded";
  return "no steps are recorded here; that takes spank_gpuidx.so and gpuidx-node";
}

class NamedSteps {
 public:
  explicit NamedSteps(const Strings& texts) {
    for (const std::string& text : texts) {
      const JobSelector job = parse_job_selector(text);
      by_id_.emplace(job.id, Named{text, job, lower(text.substr(text.find('.') + 1))});
    }
  }

  bool takes(const RunOrStep& part) {
    bool is_named = false;
    for_each_naming(part, [&](Named& named) {
      named.has_steps = true;
      if (named.step_id == part.step->step_id) is_named = named.is_found = true;
    });
    return is_named;
  }

  // Ask this once every step has been offered.
  bool stands_in(const Run& run) {
    bool lacks_steps = false;
    for_each_naming(run, [&](Named& named) {
      lacks_steps |= !named.has_steps;
      named.is_running |= run.is_live();
    });
    return lacks_steps;
  }

  void warn_of_missing() const {
    std::map<std::string_view, Strings> by_warning;
    for (const auto& [id, named] : by_id_) {
      if (named.is_found) continue;
      by_warning[named.has_steps    ? kNoSuchStep
                 : named.is_running ? kNoStepYet
                                    : kNoSteps]
          .push_back(named.text);
    }
    for (const auto& [warning, texts] : by_warning) {
      const std::string list = join(texts, ",");
      warn(fmt::vformat(warning, fmt::make_format_args(list)));
    }
  }

 private:
  struct Named {
    std::string text;
    JobSelector job;
    std::string step_id;
    bool has_steps = false;   // its job has
    bool is_running = false;  // its job is
    bool is_found = false;
  };

  void for_each_naming(const Run& run, const std::function<void(Named&)>& visit) {
    for (const uint32_t id : {run.jobid, run.array_job_id.value_or(0), run.het_job_id}) {
      for (auto [next, last] = by_id_.equal_range(id); next != last; ++next) {
        if (next->second.job.matches(run)) visit(next->second);
      }
    }
  }

  std::multimap<uint32_t, Named> by_id_;
};

bool is_listed_before(const RunOrStep& a, const RunOrStep& b) {
  const auto job = [](const Run& run) {
    return std::tuple(std::string_view(run.cluster), run.array_job_id.value_or(run.jobid),
                      run.array_task_id, run.start);
  };
  if (job(a) != job(b)) return job(a) < job(b);
  return a.label() != b.label() ? natural_less(a.label(), b.label())
                                : natural_less(a.nodes, b.nodes);
}

}  // namespace

std::string RunOrStep::label() const {
  if (!step) return job_label(*this);
  return job_label(*this) + "." + step->step_id + (step->count > 1 ? "-" + step->last_step_id : "");
}

RunFilter filter_for_jobs(RunFilter filter, const StepSelection& selection) {
  if (selection.wants_all || !selection.named.empty()) filter.states.clear();
  return filter;
}

std::vector<RunOrStep> find_runs_and_steps(RunQuery& query, const RunFilter& filter,
                                           const StepSelection& selection, Detail detail) {
  std::vector<Run> runs;
  SortedRuns(query, detail).for_each([&](const Run& run) { runs.push_back(run); });
  std::vector<RunOrStep> found;
  if (!selection.wants_all && selection.named.empty()) {
    found.reserve(runs.size());
    for (Run& run : runs) found.push_back({std::move(run), nullptr});
    return found;
  }

  NamedSteps named(selection.named);
  const auto is_whole = [&](const Run& run) {
    return filter.jobs.empty() || selection.whole.any_matches(run);
  };
  std::vector<RunOrStep> steps = joined(read_steps(query, runs), runs);
  if (selection.wants_all && steps.empty()) warn(why_no_steps(query.store(), runs));
  for (RunOrStep& part : steps) {
    const bool is_wanted = named.takes(part) || (selection.wants_all && is_whole(part));
    if (is_wanted && filter.matches(part)) found.push_back(std::move(part));
  }
  for (Run& run : runs) {
    const bool is_wanted = named.stands_in(run) || (!selection.wants_all && is_whole(run));
    if (is_wanted && filter.matches(run)) found.push_back({std::move(run), nullptr});
  }
  named.warn_of_missing();
  std::stable_sort(found.begin(), found.end(), is_listed_before);
  return found;
}

}  // namespace gpuidx
