#include "import/sacct_row.h"

#include <type_traits>

#include "base/error.h"
#include "base/host_list.h"
#include "base/json.h"
#include "import/copies.h"
#include "record/run_fields.h"
#include "record/run_filter.h"
#include "record/run_json.h"

namespace gpuidx {
namespace {

void read_plain_columns(const SacctCells& cells, Run& run) {
  for_each_run_field([&](RunField field, auto member) {
    if (!field.has(kFromSacct)) return;
    if constexpr (std::is_same_v<decltype(member), std::string Run::*>) {
      run.*member = cells[lower(field.column)];
    } else if constexpr (std::is_same_v<decltype(member), std::optional<uint32_t> Run::*>) {
      run.*member = cells.count(lower(field.column));
    }
  });
  for (const RunField& field : kCarriedFields) {
    const std::string_view text = field.has(kFromSacct) ? cells[lower(field.column)] : "";
    if (!text.empty()) run.carried.push_back({std::string(field.key), json::quote(text)});
  }
}

bool is_sacct_step(const SacctCells& cells) {
  const std::string_view id = cells.id();
  if (contains(id, '[') || id.find_first_of(".,") == id.npos) return false;
  // 812.0 is a step, unless a program has saved every id as a float.
  return !ends_with(id, ".0") || is_bare_as_a_step(cells);
}

void read_sacct_ids(const SacctCells& cells, Run& run) {
  run.jobid = cells.count("jobidraw").value_or(0);
  const std::string_view label = cells["jobid"];
  if (label.empty() && run.jobid == 0) fail("the job id is missing");
  if (label.empty()) return;
  const size_t rest = label.find("_[");  // the tasks that never started, as one row
  const JobSelector id = parse_job_selector(label.substr(0, rest));
  if (rest != label.npos || !id.tasks.empty()) run.array_job_id = id.id;
  if (!id.tasks.empty()) run.array_task_id = id.tasks[0];
  if (id.het_offset) {
    run.het_job_id = id.id;
    run.het_job_offset = *id.het_offset;
  }
  if (run.jobid != 0) return;
  run.jobid = id.id + run.het_job_offset;
  if (run.array_task_id) run.incomplete = kNoOwnJobid;
}

// A spreadsheet takes 1:0 for a time of day, and saves 01:00 or 01:00:00.
std::string sacct_exit_code(std::string_view text) {
  if (text.empty()) return "";
  const auto parts = split(text, ':');
  if (parts.size() < 2 || parts.size() > 3 || !to_uint32(parts[0]) || !to_uint32(parts[1])) {
    fail("'{:.40}' is not an exit code like 1:0", text);
  }
  return fmt::format("{}:{}", *to_uint32(parts[0]), *to_uint32(parts[1]));
}

std::optional<Time> stated_length(const SacctCells& cells) {
  std::optional<Time> length = cells.count("elapsedraw");
  if (!length) length = sacct_duration(cells["elapsed"]);
  if (length) *length += sacct_duration(cells["suspended"]).value_or(0);
  return length;
}

void read_sacct_times(const SacctCells& cells, const std::vector<Time>& starts,
                      const std::vector<Time>& ends, Run& run) {
  const bool is_repeated_hour = starts.size() + ends.size() > 2;
  const std::optional<Time> length = is_repeated_hour ? stated_length(cells) : std::nullopt;
  std::vector<Window> fitting;
  for (const Time start : starts) {
    for (const Time end : ends) {
      if (start <= end) fitting.push_back({start, end});
    }
  }
  if (fitting.empty()) fail("End is before Start");
  const auto misfits = [&](const Window& span) { return span.to - span.from != length; };
  if (!std::all_of(fitting.begin(), fitting.end(), misfits)) {
    drop_if(fitting, misfits);
  }
  if (fitting.size() > 1) {
    fail("{} to {} is unclear, since clocks were set back; run sacct with SLURM_TIME_FORMAT=%s",
         cells["start"], cells["end"]);
  }
  run.start = fitting[0].from;
  run.end = fitting[0].to;
  for (const Time submit : sacct_moments(cells["submit"])) {
    if (run.submit == 0 || submit <= run.start) run.submit = submit;
  }
  // After a resize, some releases keep the job's Start, and only Submit shows the run's own.
  if (run.submit <= run.end) run.start = std::max(run.start, run.submit);
  run.suspended_seconds = std::min(sacct_duration(cells["suspended"]).value_or(0), run.elapsed());
  const std::vector<Time> eligible = sacct_moments(cells["eligible"]);
  if (eligible.size() == 1)
    run.carried.push_back({"@eligible", json::quote(format_utc(eligible[0]))});
}

void read_sacct_resources(const SacctCells& cells, Run& run) {
  if (const auto nodes = cells.count("allocnodes")) run.total_nodes = nodes;
  if (const auto cpus = cells.count("alloccpus")) run.total_cpus = cpus;
  // Before 20.11 GPUs were here. That it is empty says something too.
  if (cells.has("allocgres")) {
    run.carried.push_back({"gres_alloc", json::quote(cells["allocgres"])});
  }
  std::optional<Time> limit = sacct_duration(cells["timelimit"]);
  if (const auto minutes = to_uint32(cells["timelimitraw"])) limit = *minutes * kMinute;
  if (limit) run.carried.push_back({"time_limit", std::to_string(*limit)});
  for (const std::string_view item : split(cells["alloctres"], ',')) {
    if (!contains(item, '='))
      fail("'{:.80}' is not a list like cpu=4,gres/gpu=2", cells["alloctres"]);
  }
  run.gpu_alloc = allocation_from_tres(cells["alloctres"]);
  if (!run.gpu_alloc) run.gpu_alloc = allocation_from_gres(cells["allocgres"]);
}

bool has_sacct_start(const SacctCells& cells, const Run& run) {
  if (sacct_moments(cells["start"]).empty()) return false;
  if (!run.nodes.empty()) return lower(run.nodes) != "none assigned";
  // Some releases give a job that never started its End as its Start.
  return cells["start"] != cells["end"] || !cells["alloctres"].empty() ||
         (run.state != State::kCancelled && run.state != State::kDeadline);
}

}  // namespace

const std::string* SacctCells::find(std::string_view name) const {
  for (const auto& [each, value] : cells_) {
    if (each == name) return &value;
  }
  return nullptr;
}

std::string_view SacctCells::exact(std::string_view name) const {
  const std::string* value = find(name);
  return value != nullptr ? std::string_view(*value) : "";
}

// sacct writes 1024 nodes or CPUs as 1K, and rounds others to two decimals, which is no count.
std::optional<uint32_t> SacctCells::count(std::string_view name) const {
  std::string_view text = (*this)[name];
  if (text.empty() || (ends_with(text, "K") && contains(text, '.'))) return std::nullopt;
  const uint32_t unit = ends_with(text, "K") ? 1024 : 1;
  if (unit > 1) text.remove_suffix(1);
  if (ends_with(text, ".0")) text.remove_suffix(2);
  if (!to_uint32(text)) fail("{} is '{:.40}', which is not a number", name, (*this)[name]);
  return *to_uint32(text) * unit;
}

void check_sacct_columns(const Strings& names) {
  Strings missing;
  if (!contains(names, "jobid") && !contains(names, "jobidraw")) missing.emplace_back("JobID");
  for (const char* name : {"State", "Start", "End"}) {
    if (!contains(names, lower(name))) missing.emplace_back(name);
  }
  if (!missing.empty())
    fail("the list of columns lacks {}; add to sacct's -o", join(missing, ", "));
}

SacctRow read_sacct_row(const SacctCells& cells) {
  if (is_sacct_step(cells)) return {SacctRow::kStep, {}};
  Run run;
  run.source = "sacct";
  read_sacct_ids(cells, run);
  run.state = parse_state(cells["state"].substr(0, cells["state"].find(' ')));  // CANCELLED by 0
  const std::vector<Time> ends = sacct_moments(cells["end"]);
  if (ends.empty() || run.is_live() || run.state == State::kPending)
    return {SacctRow::kUnfinished, {}};
  read_plain_columns(cells, run);
  run.cluster = lower(cells["cluster"]);
  run.job_name = cells.exact("jobname");
  const bool has_started = has_sacct_start(cells, run);
  if (!has_started) run.nodes.clear();
  if (has_started) keep_partition_that_ran(run);
  run.exit_code = sacct_exit_code(cells["exitcode"]);
  if (const std::string code = sacct_exit_code(cells["derivedexitcode"]); !code.empty()) {
    run.carried.push_back({"derived_ec", json::quote(code)});
  }
  read_sacct_times(cells, has_started ? sacct_moments(cells["start"]) : ends, ends, run);
  read_sacct_resources(cells, run);
  if (!has_started) run.gpu_alloc.emplace();
  if (!run.total_nodes && !run.nodes.empty()) run.total_nodes = expand_hosts(run.nodes).size();
  return {SacctRow::kRun, std::move(run), has_started};
}

std::string sacct_run_id(const SacctRow& row) {
  Run run = row.run;
  if (row.has_started && run.nodes.empty()) run.nodes = "unknown";
  const std::string id = make_run_id(run);
  return lacks_own_jobid(run) ? fmt::format("{}t{}", id, run.array_task_id.value_or(0)) : id;
}

bool has_step_id(const SacctCells& cells) {
  const std::string_view id = cells.id();
  return contains(id, '.') && to_uint32(id.substr(0, id.find_first_of("._+")));
}

bool is_bare_as_a_step(const SacctCells& cells) {
  return cells["user"].empty() && cells["uid"].empty() && cells["partition"].empty() &&
         cells["alloctres"].find("billing=") == std::string_view::npos;
}

bool fits_header(const SacctCells& cells) {
  for (const char* name : {"cputime", "elapsed", "suspended"}) {
    if (cells.has(name) && !sacct_duration(cells[name])) return false;
  }
  for (const char* name : {"cputimeraw", "elapsedraw", "gid", "uid"}) {
    if (cells.has(name) && !to_integer(cells[name])) return false;
  }
  const auto plain_id = to_uint32(cells["jobid"]);
  if (plain_id && cells.has("jobidraw") && plain_id != cells.count("jobidraw")) return false;
  for (const char* name : {"user", "account", "partition", "qos", "nodelist"}) {
    if (contains(cells[name], '=')) return false;
  }
  return !ends_with(cells["nodelist"], ",");
}

bool fits_node_count(const SacctCells& cells) {
  std::optional<uint32_t> count = cells.count(cells.has("nnodes") ? "nnodes" : "allocnodes");
  for (const std::string_view item : split(cells["alloctres"], ',')) {
    if (starts_with(item, "node=")) count = to_uint32(item.substr(item.find('=') + 1));
  }
  return count == expand_hosts(cells["nodelist"]).size();
}

}  // namespace gpuidx
