#include "cluster/accounting.h"

#include <cmath>
#include <cstdlib>
#include <map>

#include "base/error.h"
#include "base/local_time.h"
#include "base/subprocess.h"
#include "cluster/libslurm/libslurm.h"
#include "record/run_json.h"

namespace gpuidx {
namespace {

// A search by time can take a large database minutes.
constexpr int kWindowPatience = 60;

// A slice doubles while it has fewer rows than this, and shrinks to suit when it has more.
constexpr Time kRowsPerSlice = 10000;
constexpr Time kLongestSlice = kDay;

void for_each_accounted(const SlurmConf& conf, const Window& window,
                        const std::set<uint32_t>& jobids,
                        const std::function<void(Run, const json::Value&)>& visit) {
  if (!has_accounting(conf))
    fail("{} names no slurmdbd in AccountingStorageType",
         conf.path.empty() ? "slurm.conf" : conf.path);
  const int seconds = slurm_timeout_seconds() * (jobids.empty() ? kWindowPatience : 1);
  const std::string lines = in_child(
      "slurmdbd", seconds, [&] { return libslurm::describe_accounting(conf, window, jobids); });
  for (const std::string_view line : split(trim(lines), '\n')) {
    const json::Document job = json::parse(line);
    visit(run_from_json(job["run"]), job);
  }
}

std::optional<std::string_view> tres_item(std::string_view tres, const std::string& name) {
  for (const std::string_view item : split(tres, ',')) {
    if (starts_with(item, name + "=")) return item.substr(name.size() + 1);
  }
  return std::nullopt;
}

// 2048, 1.50G
std::optional<double> tres_amount(std::string_view tres, const std::string& name) {
  const auto item = tres_item(tres, name);
  if (!item) return std::nullopt;
  const std::string text(*item);
  char* unit = nullptr;
  const double amount = std::strtod(text.c_str(), &unit);
  if (unit == text.c_str()) return std::nullopt;
  const size_t power = std::string_view("KMGTP").find(*unit) + 1;  // 0 without a unit
  return amount * std::pow(1024, power);
}

template <typename Number>
void keep_largest(std::optional<Number>& kept, std::optional<double> value) {
  if (value) kept = std::max(kept.value_or(0), static_cast<Number>(*value));
}

void add_allocation(RunResources& resources, const Run& run) {
  if (run.total_cpus) resources.cpus = run.total_cpus;
  const std::string tres = run.carried_text("tres_alloc");
  keep_largest(resources.cpus, tres_amount(tres, "cpu"));
  keep_largest(resources.memory_bytes, tres_amount(tres, "mem"));
}

void add_running_steps(const SlurmConf& conf, const Run& run, RunResources& resources) {
  const std::string jobid = std::to_string(run.jobid);
  const std::string output =
      run_slurm_command(conf, {"sstat", "--allsteps", "--noheader", "--parsable2", "--noconvert",
                               "--format=JobID,TRESUsageInTot", "--jobs", jobid});

  for (const std::string_view line : split(output, '\n')) {
    const auto cells = split(line, '|');
    if (cells.size() != 2) continue;
    // The id of an array or a heterogeneous job also brings the steps of its other parts.
    const std::string_view owner = cells[0].substr(0, cells[0].find('.'));
    if (owner == jobid || owner == job_label(run)) add_step_usage(resources, cells[1]);
  }
}

}  // namespace

bool has_accounting(const SlurmConf& conf) {
  return ends_with(lower(conf.get("accountingstoragetype")), "slurmdbd");
}

void for_each_accounted_run(const SlurmConf& conf, const Window& window,
                            const std::function<void(Run)>& visit,
                            const std::function<void(Time)>& reached) {
  const Time last = std::min(window.to, now());
  Time length = kHour;
  for (Time from = window.from; from <= last;) {
    const Window slice{from, std::min(from + length - 1, last)};
    Time rows = 1;
    for_each_accounted(conf, slice, {}, [&](Run run, const json::Value& /*job*/) {
      if (run.is_live() || !slice.touches(run.end, run.end)) return;
      ++rows;
      visit(std::move(run));
    });
    if (reached) reached(slice.to);
    from = slice.to + 1;
    length =
        std::clamp(std::min(2 * length, length * kRowsPerSlice / rows), kMinute, kLongestSlice);
  }
}

void add_step_usage(RunResources& resources, std::string_view tres,
                    std::optional<double> cpu_seconds) {
  const std::string_view clock = tres_item(tres, "cpu").value_or("");  // [D-]HH:MM:SS from sstat
  if (!cpu_seconds && contains(clock, ':')) cpu_seconds = parse_duration(clock);
  if (cpu_seconds) resources.cpu_seconds = resources.cpu_seconds.value_or(0) + *cpu_seconds;
  keep_largest(resources.peak_memory_bytes, tres_amount(tres, "mem"));
  keep_largest(resources.gpu_util, tres_amount(tres, "gres/gpuutil"));
  keep_largest(resources.gpu_memory_bytes, tres_amount(tres, "gres/gpumem"));
}

std::vector<RunResources> run_resources(const SlurmConf& conf, const std::vector<Run>& runs) {
  std::vector<RunResources> all(runs.size());
  std::map<std::string, RunResources*> by_run_id;
  std::set<uint32_t> jobids;
  for (size_t i = 0; i < runs.size(); ++i) {
    add_allocation(all[i], runs[i]);
    by_run_id[runs[i].run_id] = &all[i];
    jobids.insert(runs[i].jobid);
  }
  if (!runs.empty() && has_accounting(conf)) {
    for_each_accounted(conf, {}, jobids, [&](const Run& run, const json::Value& job) {
      const auto found = by_run_id.find(run.run_id);
      if (found == by_run_id.end()) return;
      add_allocation(*found->second, run);
      for (const json::Value& step : json::array(job, "steps")) {
        add_step_usage(*found->second, json::text(step, "usage"),
                       json::number(step, "cpu_seconds"));
      }
    });
  }
  // libslurm hands out a running step's figures in a structure that only sstat can read.
  const std::string gatherer = lower(conf.get("jobacctgathertype"));
  if (gatherer.empty() || ends_with(gatherer, "none")) return all;
  for (size_t i = 0; i < runs.size(); ++i) {
    if (runs[i].is_live()) add_running_steps(conf, runs[i], all[i]);
  }
  return all;
}

}  // namespace gpuidx
