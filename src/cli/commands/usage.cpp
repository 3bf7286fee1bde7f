#include <cmath>

#include <fmt/ranges.h>

#include "base/error.h"
#include "base/local_time.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/output/table.h"
#include "cli/output/watch.h"
#include "cli/views/usage_text.h"
#include "query/holder_map.h"
#include "query/job_actions.h"
#include "query/runs.h"
#include "query/usage_records.h"
#include "record/census.h"
#include "record/run_json.h"

namespace gpuidx::cli {
namespace {

constexpr size_t kDrawnSteps = 40;
constexpr size_t kJsonSteps = 120;

// All that `usage` says of one run.
struct RunUsage {
  const Run& run;
  std::vector<HeldGpu> gpus;  // those that the filter selects
  Idleness idleness;
  RunResources resources;
  std::vector<Action> actions;
  Strings advice = {};
};

std::string held_name(const HeldGpu& held) {
  if (held.gpu) return held.gpu->label();
  return fmt::format("{}{}?", held.hold->node, held.hold->node.empty() ? "" : ":");
}

std::string xid_list(const GpuFigures& figures) {
  return fmt::format("{}", fmt::join(figures.xids, ","));
}

Fields usage_fields(const HeldGpu& held) {
  const Run& run = *held.run;
  const GpuFigures figures = figures_of(held);
  const auto percent = [](auto value) { return value ? Cell::amount(*value, 0, "%") : Cell(); };
  const auto memory = [](auto bytes) {
    return bytes ? Cell(format_memory(*bytes), std::to_string(*bytes)) : Cell();
  };
  const auto measured = [&](double time) {
    return figures.is_measured() ? Cell::length(std::llround(time)) : Cell();
  };
  const auto joules = figures.energy_joules;
  return {{{"JobID"}, job_label(run)},
          {{"Cluster"}, run.cluster},
          {{"User"}, run.username},
          {{"Start"}, format_local_time(run.start)},
          {{"GPU", Column::kWhole}, held_name(held)},
          {{"Type"}, held.hold->type},
          {{"UUID"}, figures.uuid},
          {{"Mean", Column::kNumber}, percent(figures.util_mean)},
          {{"Peak", Column::kNumber}, percent(figures.util_max)},
          {{"MemPeak", Column::kNumber}, memory(figures.mem_max_bytes)},
          {{"MemTotal", Column::kNumber}, memory(figures.mem_total_bytes)},
          {{"Energy", Column::kNumber}, joules ? Cell::amount(*joules / kHour, 1, "Wh") : Cell()},
          {{"Idle", Column::kNumber}, measured(figures.time.idle)},
          {{"IdleFirst", Column::kNumber}, measured(figures.idle_first)},
          {{"IdleLast", Column::kNumber}, measured(figures.idle_last)},
          {{"Unmeasured", Column::kNumber}, Cell::length(std::llround(figures.time.unmeasured))},
          {{"Reason"}, figures.unmeasured},
          {{"Xids"}, xid_list(figures)},
          {{"Timeline"}, draw_timeline(timeline_of(held, kDrawnSteps))}};
}

Table usage_table(const Arguments& arguments, const std::string& first_column) {
  const Run run;
  const GpuHold hold;
  return {arguments, headings_of(usage_fields({&hold, {}, 1, {0, 0}, {}, &run})),
          first_column + "GPU,Mean,Peak,MemPeak,Energy,Idle,Unmeasured,Timeline"};
}

void add_gpu_figures(json::Builder& out, const HeldGpu& held) {
  const GpuFigures figures = figures_of(held);
  out.text_if("node", held.hold->node.empty() && held.gpu ? held.gpu->node : held.hold->node);
  if (held.gpu) out.integer("gpu_index", held.gpu->index).text("gpu_id", held.gpu->id());
  out.text_if("gpu_type", held.hold->type).text_if("gpu_uuid", figures.uuid);
  add_used_time(out.number_if("share", held.hold->share), figures.time);
  if (figures.is_measured()) {
    out.number("idle_first_seconds", figures.idle_first)
        .number("idle_last_seconds", figures.idle_last);
  }
  out.text_if("unmeasured", figures.unmeasured);
  out.number_if("util_mean", figures.util_mean).number_if("util_max", figures.util_max);
  out.integer_if("mem_max_bytes", figures.mem_max_bytes);
  out.integer_if("mem_total_bytes", figures.mem_total_bytes);
  out.number_if("energy_joules", figures.energy_joules);
  if (!figures.xids.empty()) out.integers("xids", figures.xids);
  const Timeline timeline = timeline_of(held, kJsonSteps);
  add_timeline(out, timeline.step, timeline.util);
}

std::string usage_object(const RunUsage& usage, const HeldGpu* held) {
  const RunResources& resources = usage.resources;
  json::Builder out;
  add_run_heading(out.object(), usage.run);
  if (held != nullptr) add_gpu_figures(out, *held);
  out.number_if("slurm_util_peak", slurm_util_peak(usage.run, usage.idleness, resources));
  out.integer_if("total_cpus", resources.cpus).number_if("cpu_seconds", resources.cpu_seconds);
  out.integer_if("host_mem_bytes", resources.memory_bytes);
  out.integer_if("host_mem_max_bytes", resources.peak_memory_bytes);
  out.texts("patterns", pattern_names(usage.idleness));
  for (const Action& action : usage.actions) {
    if (action.action == "cancel") out.text("cancel_reason", action.reason);
  }
  return out.texts("advice", usage.advice).finish();
}

Strings remarks_on(const RunUsage& usage) {
  Strings lines;
  std::map<std::string, Strings> by_obstacle;
  Time step = 0;
  for (const HeldGpu& held : usage.gpus) {
    const GpuFigures figures = figures_of(held);
    if (!figures.unmeasured.empty()) by_obstacle[figures.unmeasured].push_back(held_name(held));
    if (!figures.xids.empty())
      lines.push_back(held_name(held) + " raised Xid " + xid_list(figures));
    if (figures.is_measured()) step = timeline_of(held, kDrawnSteps).step;
  }
  if (step > 0) {
    lines.insert(lines.begin(), fmt::format("Each mark is {}: . idle, ▁ to █ busy, ? unmeasured",
                                            format_duration(step)));
  }
  for (const auto& [obstacle, names] : by_obstacle) {
    lines.push_back(
        fmt::format("Unmeasured on {}: {}", join(names, ","), describe_obstacle(obstacle)));
  }
  for (std::string& line : describe_resources(usage.run, usage.idleness, usage.resources)) {
    lines.push_back(std::move(line));
  }
  for (const JobstatsGpu& card : jobstats_of(usage.run)) {
    Strings known;
    if (card.util_mean) known.push_back(fmt::format("mean {:.0f}%", *card.util_mean));
    if (card.mem_max_bytes) known.push_back("memory peak " + format_memory(*card.mem_max_bytes));
    lines.push_back(fmt::format("Jobstats, {} /dev/nvidia{} (not IDX): {}", card.node,
                                card.device_minor,
                                known.empty() ? "no figures" : join(known, ", ")));
  }
  if (!usage.idleness.is_conclusive && !usage.idleness.patterns.empty()) {
    lines.emplace_back(
        "No advice: that takes a minute of samples from every GPU, few gaps, and no card fault.");
  }
  for (const std::string& sentence : usage.advice) {
    lines.push_back("Advice: " + sentence);
  }
  return lines;
}

void print_story(const Arguments& arguments, const RunUsage& usage) {
  const Run& run = usage.run;
  fmt::print("{}\n", printable(fmt::format(
                         "Job {}{} of {} on {}: {}, {} from {}", job_label(run),
                         run.job_name.empty() ? "" : " (" + run.job_name + ")",
                         run.username.empty() ? "an unknown user" : run.username, run.cluster,
                         run.state.name().empty() ? "no job record" : run.state.name(),
                         format_duration(run.elapsed()), format_local_time(run.start))));
  for (const Action& action : usage.actions) {
    fmt::print(
        "{} at {}: {}.\n",
        action.action == "cancel" ? "Cancelled by the idle watchdog" : "Its owner was warned",
        format_local_time(action.time), printable(action.reason));
  }
  Table table = usage_table(arguments, "");
  for (const HeldGpu& held : usage.gpus) table.add_fields(usage_fields(held));
  if (usage.gpus.empty()) {
    fmt::print("{}\n", run.gpu_alloc ? "It held no GPUs." : "Its GPUs are unknown.");
  } else {
    table.print();
  }
  for (const std::string& line : remarks_on(usage)) fmt::print("{}\n", printable(line));
}

// Slurm knows the rest only of this machine's cluster.
void ask_for_resources(const SiteConfig& site, Reader& store, std::vector<RunUsage>& usages) {
  std::vector<RunUsage*> own;
  std::vector<Run> runs;
  for (RunUsage& usage : usages) {
    usage.resources.cpus = usage.run.total_cpus;
    if (usage.run.cluster != site.cluster || usage.run.run_id.empty()) continue;
    own.push_back(&usage);
    runs.push_back(usage.run);
  }
  if (runs.empty() || !site.slurm || !is_own_store(site, store)) return;
  try {
    const std::vector<RunResources> resources = run_resources(*site.slurm, runs);
    for (size_t i = 0; i < own.size(); ++i) {
      own[i]->resources = resources[i];
      if (!resources[i].cpus) own[i]->resources.cpus = runs[i].total_cpus;
    }
  } catch (const Error& error) {
    warn(fmt::format("the use of CPUs and memory is missing: {}", error.what()));
  }
}

void add_advice(RunQuery& query, std::vector<RunUsage>& usages) {
  const std::vector<Capacity> records = known_capacities(query);
  std::map<std::string, NameSet> types;  // by cluster
  for (const auto& [name, node] : latest_capacities(records)) {
    for (const auto& [type, count] : node->gpus) types[node->cluster].insert(type);
  }
  for (RunUsage& usage : usages) {
    const NameSet& own = types[usage.run.cluster];
    usage.advice = advise(usage.run, usage.idleness, usage.resources, {own.begin(), own.end()});
  }
}

int run_usage(const Arguments& given) {
  Arguments arguments = given;
  for (const std::string& job : given.operands()) arguments.add("jobs", job);
  Table table = usage_table(arguments, "JobID,");
  if (table.listed_fields()) return 0;
  const RunFilter filter = read_filter(arguments, local_midnight(now()));
  RunQuery query(read_site(arguments), filter);
  const MeasuredRuns found = find_measured_runs(query);
  if (found.runs.empty()) warn("no run matches");
  JobActions actions = read_job_actions(query.store(), found.runs);
  std::vector<RunUsage> usages;
  for (const Run& run : found.runs) {
    const std::vector<HeldGpu> gpus = found.usage.gpus_of(run);
    usages.push_back(
        {run, selected_gpus(gpus, filter), idleness_of(gpus), {}, actions[run.run_id]});
  }
  if (table.tells_story() || table.is_json()) {
    ask_for_resources(query.site(), query.store(), usages);
    add_advice(query, usages);
  }
  for (const RunUsage& usage : usages) {
    if (table.tells_story()) {
      if (&usage != usages.data()) fmt::print("\n");
      print_story(arguments, usage);
    } else if (table.is_json()) {
      if (usage.gpus.empty()) table.add_json(usage_object(usage, nullptr));
      for (const HeldGpu& held : usage.gpus) table.add_json(usage_object(usage, &held));
    } else {
      for (const HeldGpu& held : usage.gpus) table.add_fields(usage_fields(held));
    }
  }
  if (!table.tells_story()) table.print();
  return 0;
}

const Registration kUsage({
    "usage",
    "what a job did with each GPU, and with its CPUs and memory",
    "[JOB]...",
    {{"usage 812", "job 812's GPUs over time, and what it wasted"},
     {"usage 812 --watch", "follow it while it runs"},
     {"usage --me", "your jobs of today"},
     {"usage -u ada -P -o JobID,GPU,Mean", "ada's jobs of today, for a script"}},
    filter_options() + table_options() + watch_options() + store_options(),
    run_usage,
    "The figures cover each run whole, and come from gpuidx-node. Without it, Slurm's "
    "gres/gpuutil\n"
    "is shown, which is a peak. Without -j or -S, the runs since midnight are shown.",
});

}  // namespace
}  // namespace gpuidx::cli
