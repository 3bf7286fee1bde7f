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

RunOrStep as_part_of(const Run& whole, Step step) {
  Run run = whole;
  run.gpu_alloc = gpus_of(step, whole);
  run.nodes = step.node;
  run.start = step.start;
  run.end = step.end;
  run.exit_code = step.exit_code;
  run.incomplete.clear();
  return {std::move(run), std::make_shared<Step>(std::move(step))};
}

std::vector<Run> runs_in_order(RunQuery& query, Detail detail) {
  std::vector<Run> runs;
  SortedRuns(query, detail).for_each([&](const Run& run) { runs.push_back(run); });
  return runs;
}

// The steps of a query's runs. They are read twice rather than kept: first to see which have
// failed on any node.
class StepScan {
 public:
  StepScan(RunQuery& query, Detail detail, bool wants_only_failed)
      : store_(query.store()), records_{query.filter().window, query.filter().clusters} {
    RunFilter filter = query.filter();
    const bool picks = filter.picks_runs() || !filter.nodes.empty() || !filter.gpus.empty();
    if (picks) {
      runs_ = runs_in_order(query, detail);
      for (const JobSelector& job : filter.jobs) records_.jobids.insert(job.id);
      for (const Run& run : runs_) records_.jobids.insert(run.jobid);
      if (records_.jobids.empty()) return;
    }
    query.warn_if_pruned(Kind::kStep);
    store_.records(Kind::kStep, records_, [&](const json::Value& record) {
      has_steps_ = true;
      if (Step step = step_from_json(record); step.has_failed()) failed_.push_back(std::move(step));
    });
    has_wanted_ = wants_only_failed ? !failed_.empty() : has_steps_;
    if (wants_only_failed && has_steps_) {
      if (!has_wanted_) return;
      records_.jobids.clear();
      for (const Step& step : failed_) records_.jobids.insert(step.jobid);
      for (const uint32_t id : records_.jobids) filter.jobs.push_back({id, {}, std::nullopt});
    }
    if (picks) return;
    RunQuery of_steps = query.with_filter(filter);
    runs_ = runs_in_order(of_steps, detail);
  }

  const std::vector<Run>& runs() const { return runs_; }
  bool has_steps() const { return has_steps_; }

  void for_each(const RunOrStepVisitor& visit) const {
    if (!has_wanted_) return;
    std::multimap<JobKey, const Run*> by_job;
    for (const Run& run : runs_) by_job.emplace(JobKey(run.cluster, run.jobid), &run);
    const auto whole_step = [](const RunOrStep& part) {
      return part.cluster + part.run_id + part.label();
    };
    NameSet failed;
    for (const Step& step : failed_)
      failed.insert(whole_step(as_part_of(run_of(step, by_job), step)));
    store_.records(Kind::kStep, records_, [&](const json::Value& record) {
      Step step = step_from_json(record);
      const Run whole = run_of(step, by_job);
      RunOrStep part = as_part_of(whole, std::move(step));
      part.state = part.step->has_failed() || failed.count(whole_step(part)) != 0
                       ? State::kFailed
                       : State::kCompleted;
      visit(whole, std::move(part));
    });
  }

 private:
  Reader& store_;
  RecordFilter records_;
  std::vector<Run> runs_;
  std::vector<Step> failed_;
  bool has_steps_ = false;
  bool has_wanted_ = false;
};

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

void for_each_run_and_step(RunQuery& query, const RunFilter& filter, const StepSelection& selection,
                           Detail detail, const RunOrStepVisitor& visit) {
  if (!selection.wants_all && selection.named.empty())
    return SortedRuns(query, detail).for_each([&](const Run& run) { visit(run, {run, nullptr}); });

  NamedSteps named(selection.named);
  const auto is_whole = [&](const Run& run) {
    return filter.jobs.empty() || selection.whole.any_matches(run);
  };
  const StepScan steps(query, detail,
                       selection.named.empty() && !filter.allows_state(State::kCompleted));
  if (selection.wants_all && !steps.has_steps()) warn(why_no_steps(query.store(), steps.runs()));
  steps.for_each([&](const Run& whole, RunOrStep part) {
    const bool is_wanted = named.takes(part) || (selection.wants_all && is_whole(part));
    if (is_wanted && filter.matches(part)) visit(whole, std::move(part));
  });
  for (const Run& run : steps.runs()) {
    const bool is_wanted = named.stands_in(run) || (!selection.wants_all && is_whole(run));
    if (is_wanted && filter.matches(run)) visit(run, {run, nullptr});
  }
  named.warn_of_missing();
}

std::vector<RunOrStep> find_runs_and_steps(RunQuery& query, const RunFilter& filter,
                                           const StepSelection& selection, Detail detail) {
  std::vector<RunOrStep> found;
  for_each_run_and_step(
      query, filter, selection, detail,
      [&](const Run& /*whole*/, RunOrStep part) { found.push_back(std::move(part)); });
  if (selection.wants_all || !selection.named.empty())
    std::stable_sort(found.begin(), found.end(), is_listed_before);
  return found;
}

}  // namespace gpuidx
