#include <cmath>

#include <fmt/ranges.h>

#include "analysis/health/advice.h"
#include "base/error.h"
#include "base/local_time.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/job/page.h"
#include "cli/job/use.h"
#include "cli/output/table.h"
#include "cli/output/watch.h"
#include "cli/views/usage_text.h"
#include "query/runs.h"
#include "query/usage_records.h"
#include "record/census.h"
#include "record/run_json.h"

namespace gpuidx::cli {
namespace {

constexpr size_t kJsonSteps = 120;
// Beyond these, people get a summary.
constexpr size_t kMostGpuRows = 16;
constexpr size_t kMostStories = 3;
constexpr size_t kMostRemarks = 10;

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

std::string usage_object(const RunReview& usage, const Advice& advice, const HeldGpu* held) {
  const RunResources& resources = usage.resources;
  json::Builder out;
  add_run_heading(out.object(), usage.run);
  if (held != nullptr) {
    add_gpu_figures(out, *held);
    if (const double hung = hung_seconds(*held, usage.diagnosis.hangs); hung > 0)
      out.number("hung_seconds", hung);
    for (const SlowCard& slow : usage.diagnosis.slow) {
      if (held->gpu == slow.gpu) out.integer("slow_seconds", slow.seconds);
    }
  }
  out.number_if("slurm_util_peak", slurm_util_peak(usage.run, usage.idleness, resources));
  out.integer_if("total_cpus", resources.cpus).number_if("cpu_seconds", resources.cpu_seconds);
  out.integer_if("host_mem_bytes", resources.memory_bytes);
  out.integer_if("host_mem_max_bytes", resources.peak_memory_bytes);
  out.texts("patterns", pattern_names(usage.idleness));
  for (const Action& action : usage.actions) {
    if (action.action == "cancel") out.text("cancel_reason", action.reason);
  }
  return out.texts("advice", advice.sentences).finish();
}

// The Xids that are neither the card's fault nor the program's, so that no finding names them.
Strings early_warnings_on(const std::vector<HeldGpu>& gpus) {
  std::map<uint32_t, std::vector<Gpu>> by_xid;
  for (const HeldGpu& held : gpus) {
    for (const uint32_t xid : figures_of(held).xids) {
      if (held.gpu && !health::is_cards_fault(xid)) by_xid[xid].push_back(*held.gpu);
    }
  }
  Strings lines;
  for (const auto& [xid, named] : by_xid) {
    const health::Meaning meaning = health::meaning_of({"", {}, "", 0, "xid", xid});
    if (meaning.action != health::Action::kNone)
      lines.push_back(fmt::format("{} reported {}.", name_gpus(named), meaning.text));
  }
  return lines;
}

Strings remarks_on(const RunReview& usage, const std::vector<HeldGpu>& gpus) {
  Strings lines = early_warnings_on(gpus);
  std::map<std::string, std::vector<Gpu>> by_obstacle;
  Time step = 0;
  for (const HeldGpu& held : gpus) {
    const GpuFigures figures = figures_of(held);
    if (step == 0 && figures.is_measured()) step = timeline_of(held, kDrawnSteps).step;
    if (figures.unmeasured.empty()) continue;
    std::vector<Gpu>& named = by_obstacle[figures.unmeasured];
    if (held.gpu) named.push_back(*held.gpu);
  }
  if (step > 0) {
    lines.push_back(
        fmt::format("Each mark is {}: . idle, ▁ to █ busy, ? unmeasured", format_length(step)));
  }
  for (const auto& [obstacle, named] : by_obstacle) {
    lines.push_back(fmt::format("Unmeasured on {}: {}",
                                named.empty() ? "its GPUs" : name_gpus(named),
                                describe_obstacle(obstacle)));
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
  if (usage.idleness.time.measured() > 0 || !advise(usage).sentences.empty()) {
    for (std::string& line : judge_use(usage)) lines.push_back(std::move(line));
  }
  return lines;
}

bool wants_each(const Arguments& arguments) {
  return arguments.has("all") || arguments.has("format");
}

// What happened on its cards. The page of `job` has the rest.
void print_incidents(const std::vector<JobFinding>& findings, const Run& run) {
  const Strings wanted{"card_fault", "application_error", "first_to_fail", "hang", "slow_card"};
  size_t count = 0;
  for (const JobFinding& finding : findings) {
    if (!contains(wanted, finding.kind) || ++count > kMostRemarks) continue;
    const std::string when = finding.time != 0 ? "At " + clock_time(finding.time, run) + ": " : "";
    fmt::print("{}\n", printable(when + finding.text));
  }
  if (count > 0) fmt::print("gpuidx job {} tells whether it was the hardware.\n", job_label(run));
}

void print_story(const Arguments& arguments, const RunReview& usage,
                 const std::vector<HeldGpu>& gpus) {
  const Run& run = usage.run;
  fmt::print("{}\n", printable(fmt::format(
                         "Job {}{} of {} on {}: {}, {} from {}", job_label(run),
                         run.job_name.empty() ? "" : " (" + run.job_name + ")",
                         run.username.empty() ? "an unknown user" : run.username, run.cluster,
                         run.state.name().empty() ? "no job record" : run.state.name(),
                         format_length(run.elapsed()), format_local_time(run.start))));
  for (const Action& action : usage.actions) {
    fmt::print("{} at {}: {}.\n",
               action.action == "cancel" ? "Cancelled by the watchdog" : "Its owner was warned",
               format_local_time(action.time), printable(action.reason));
  }
  const std::vector<JobFinding> findings = findings_of(usage);
  print_incidents(findings, run);
  if (gpus.empty()) {
    fmt::print("{}\n", run.gpu_alloc ? "It held no GPUs." : "Its GPUs are unknown.");
  } else if (gpus.size() > kMostGpuRows && !wants_each(arguments)) {
    print_folded_gpus(gpus, singled_out_by(findings, usage));
    fmt::print("GPUs that are alike share a row; --all gives each its own.\n");
  } else {
    Table table = usage_table(arguments, "");
    for (const HeldGpu& held : gpus) table.add_fields(usage_fields(held));
    table.print();
  }
  for (const std::string& line : remarks_on(usage, gpus)) fmt::print("{}\n", printable(line));
}

void print_reviews(const Arguments& arguments, RunQuery& query, const MeasuredRuns& found,
                   Table& table) {
  std::vector<RunReview> reviews = review_runs(query, found, read_hung_after(arguments));
  const bool are_many = reviews.size() > std::max(kMostStories, query.filter().jobs.size());
  if (are_many && !table.is_json() && !wants_each(arguments)) return print_use_summary(reviews);
  std::vector<RunReview*> all;
  all.reserve(reviews.size());
  for (RunReview& review : reviews) all.push_back(&review);
  add_resources(query, all);
  for (const RunReview& review : reviews) {
    const std::vector<HeldGpu> gpus = selected_gpus(review.gpus, query.filter());
    if (!table.is_json()) {
      if (&review != reviews.data()) fmt::print("\n");
      print_story(arguments, review, gpus);
      continue;
    }
    const Advice advice = advise(review);
    if (gpus.empty()) table.add_json(usage_object(review, advice, nullptr));
    for (const HeldGpu& held : gpus) table.add_json(usage_object(review, advice, &held));
  }
}

int run_usage(const Arguments& arguments) {
  Table table = usage_table(arguments, "JobID,");
  if (table.listed_fields()) return 0;
  RunFilter filter = read_filter(arguments, local_midnight(now()));
  filter.skips_drains = filter.jobs.empty();
  RunQuery query(read_site(arguments), filter);
  const MeasuredRuns found = find_measured_runs(query);
  if (found.runs.empty()) warn("no run matches");
  if (table.tells_story() || table.is_json()) {
    print_reviews(arguments, query, found, table);
  } else {
    for (const Run& run : found.runs) {
      for (const HeldGpu& held : selected_gpus(found.usage.gpus_of(run), filter))
        table.add_fields(usage_fields(held));
    }
  }
  if (!table.tells_story()) table.print();
  return 0;
}

const Registration kUsage({
    "usage",
    "what a job did with each GPU, and with its CPUs and memory",
    kJobOperands,
    {{"usage 812", "job 812's GPUs over time, and what it wasted"},
     {"usage 812 --watch", "follow it while it runs"},
     {"usage --me", "your jobs of today"},
     {"usage -u ada -P -o JobID,GPU,Mean", "ada's jobs of today, for a script"}},
    Options{{"all", "", nullptr, "each run and each GPU, also where there are many"},
            kHungAfterOption} +
        filter_options() + table_options() + watch_options() + store_options(),
    run_usage,
    "The figures cover each run whole, and come from gpuidx-node. Without it, Slurm's "
    "gres/gpuutil\n"
    "is shown, which is a peak. Without -j or -S, the runs since midnight are shown.",
});

}  // namespace
}  // namespace gpuidx::cli
