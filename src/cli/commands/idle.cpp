#include <cmath>

#include "base/error.h"
#include "base/local_time.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/output/table.h"
#include "cli/output/watch.h"
#include "cli/views/usage_text.h"
#include "query/job_actions.h"
#include "query/usage_pieces.h"
#include "query/usage_records.h"

namespace gpuidx::cli {
namespace {

constexpr Time kDefaultIdleWindow = 7 * kDay;
constexpr int kFoundIdle = 2;

struct IdleRun {
  const Run* run = nullptr;
  size_t gpus = 0;
  UsedTime time;  // within the window
  Idleness idleness;
  std::vector<Gpu> idle_now;
  double idle_now_seconds = 0;  // summed over them
  double longest_now_seconds = 0;
  std::optional<double> time_returned = {};  // by the watchdog's cancelling it
};

struct IdleGroup {
  Strings keys;
  size_t runs = 0;
  UsedTime time;
};

struct IdleKey {
  const char* name;
  const char* column;
  const char* json_key;
  std::string Run::*member;
};

constexpr IdleKey kIdleKeys[] = {
    {"user", "User", "username", &Run::username},
    {"account", "Account", "account", &Run::account},
    {"partition", "Partition", "partition", &Run::partition},
    {"cluster", "Cluster", "cluster", &Run::cluster},
};

std::vector<IdleKey> read_idle_keys(const Arguments& arguments) {
  std::vector<IdleKey> keys;
  for (const std::string& name : arguments.list("by")) {
    const auto is_named = [&](const IdleKey& key) { return lower(name) == key.name; };
    const auto* found = std::find_if(std::begin(kIdleKeys), std::end(kIdleKeys), is_named);
    if (found == std::end(kIdleKeys)) {
      fail("--by takes user, account, partition and cluster, not '{:.40}'", name);
    }
    if (std::none_of(keys.begin(), keys.end(), is_named)) keys.push_back(*found);
  }
  return keys;
}

Table idle_table(const Arguments& arguments, const std::vector<IdleKey>& keys) {
  std::vector<Column> columns;
  columns.reserve(keys.size());
  for (const IdleKey& key : keys) columns.push_back({key.column});
  if (keys.empty()) {
    columns = {{"JobID"},
               {"Cluster"},
               {"User"},
               {"Account"},
               {"JobName"},
               {"State"},
               {"Start"},
               {"IdleNow", Column::kWhole},
               {"IdleFor", Column::kNumber},
               {"Pattern"}};
  }
  for (const char* name :
       {keys.empty() ? "GPUs" : "Runs", "Held", "Idle", "IdlePart", "Unmeasured"}) {
    columns.push_back({name, Column::kNumber});
  }
  const char* by_run = arguments.has("running")
                           ? "JobID,User,GPUs,IdleNow,IdleFor,Idle,Unmeasured,Pattern"
                           : "JobID,User,State,Start,GPUs,Held,Idle,IdlePart,Unmeasured,Pattern";
  return {arguments, columns, keys.empty() ? by_run : ""};
}

IdleRun measure_idle(const Run& run, const UsageIndex& usage, const RunFilter& filter) {
  const std::vector<HeldGpu> gpus = usage.gpus_of(run);
  IdleRun idle{&run, 0, {}, idleness_of(gpus), {}};
  for (const HeldGpu& held : selected_gpus(gpus, filter)) {
    idle.gpus += held.gpu ? 1 : std::llround(held.weight / held.hold->share.value_or(1));
    idle.time += held.used_time(filter.window);
    const double spell = run.is_live() ? present_spell(held).seconds : 0;
    if (spell == 0 || !held.gpu) continue;
    idle.idle_now.push_back(*held.gpu);
    idle.idle_now_seconds += spell;
    idle.longest_now_seconds = std::max(idle.longest_now_seconds, spell);
  }
  return idle;
}

Strings with_time_cells(Strings cells, size_t count, const UsedTime& time) {
  const bool is_measured = time.measured() > 0;
  cells.insert(cells.end(),
               {std::to_string(count), format_seconds(time.held()),
                is_measured ? format_seconds(time.idle) : "",
                is_measured ? fmt::format("{:.0f}%", 100 * time.idle / time.measured()) : "",
                format_seconds(time.unmeasured)});
  return cells;
}

void add_used_time(json::Builder& out, const UsedTime& time) {
  out.number("gpu_seconds", time.held());
  if (time.measured() > 0) {
    out.number("sampled_seconds", time.measured()).number("idle_seconds", time.idle);
  }
  out.number("unmeasured_seconds", time.unmeasured);
}

Strings idle_row(const IdleRun& idle) {
  const Run& run = *idle.run;
  Strings labels;
  for (const Gpu& gpu : idle.idle_now) labels.push_back(gpu.label());
  const std::string spell =
      labels.empty() ? "" : format_seconds(idle.idle_now_seconds / labels.size());
  return with_time_cells(
      {job_label(run), run.cluster, run.username, run.account, run.job_name, run.state.name(),
       format_local_time(run.start), join(labels, ","), spell, describe_patterns(idle.idleness)},
      idle.gpus, idle.time);
}

std::string idle_object(const IdleRun& idle) {
  json::Builder out;
  add_run_heading(out.object(), *idle.run);
  add_used_time(out.integer("gpu_count", idle.gpus), idle.time);
  out.texts("patterns", pattern_names(idle.idleness));
  if (!idle.idle_now.empty()) {
    Strings ids;
    for (const Gpu& gpu : idle.idle_now) ids.push_back(gpu.id());
    out.texts("idle_now_gpu_ids", ids).number("idle_now_seconds", idle.idle_now_seconds);
    out.number("idle_now_longest_seconds", idle.longest_now_seconds);
  }
  return out.number_if("returned_gpu_seconds", idle.time_returned).finish();
}

std::string group_object(const IdleGroup& group, const std::vector<IdleKey>& keys) {
  json::Builder out;
  out.object();
  for (size_t i = 0; i < keys.size(); ++i) out.text_if(keys[i].json_key, group.keys[i]);
  add_used_time(out.integer("runs", group.runs), group.time);
  return out.finish();
}

class IdleGroups {
 public:
  explicit IdleGroups(const std::vector<IdleKey>& keys) : keys_(keys) {}

  void add(const IdleRun& idle) {
    if (idle.time.held() == 0) return;
    IdleGroup& group = group_of(*idle.run);
    group.runs += 1;
    group.time += idle.time;
  }

  // Without keeping any run: first all their time as unmeasured, then what was measured of it.
  void add_all(RunQuery& query) {
    const RunFilter& filter = query.filter();
    const UsageIndex nothing;
    query.for_each(Detail::kBrief, [&](const Run& run) {
      add({&run, 0, time_of(run, nothing, filter), {}, {}});
    });
    RunFilter unclear = filter;
    unclear.jobs = {};
    const auto add_measured = [&](const Run& run, const UsageIndex& usage) {
      UsedTime time = time_of(run, usage, filter);
      time.unmeasured = -time.measured();
      if (time.measured() > 0) group_of(run).time += time;
    };
    std::set<uint32_t> unmatched;
    join_usage(query, {filter.window.from, filter.window.to},
               {add_measured, [&](const Usage& usage) {
                  if (could_stand_in(filter, usage) && unmatched.insert(usage.jobid).second)
                    unclear.jobs.push_back({usage.jobid, {}, {}});
                }});
    if (unmatched.empty()) return;
    // Jobs without a job record, or without known GPUs, are known only by their usage.
    RunQuery rest = query.with_filter(unclear);
    const MeasuredRuns found = find_measured_runs(rest);
    for (const Run& run : found.runs) {
      if (run.run_id.empty() || !run.gpu_alloc) add(measure_idle(run, found.usage, filter));
    }
  }

  // Worst first.
  std::vector<IdleGroup> sorted() {
    std::vector<IdleGroup> groups;
    groups.reserve(by_keys_.size());
    for (auto& [values, group] : by_keys_) {
      for (double* seconds : {&group.time.used, &group.time.idle, &group.time.unmeasured}) {
        *seconds = std::max(0.0, std::round(*seconds * 1000) / 1000);
      }
      groups.push_back({values, group.runs, group.time});
    }
    std::stable_sort(groups.begin(), groups.end(),
                     [](const auto& a, const auto& b) { return a.time.idle > b.time.idle; });
    return groups;
  }

 private:
  static UsedTime time_of(const Run& run, const UsageIndex& usage, const RunFilter& filter) {
    UsedTime time;
    for (const HeldGpu& held : selected_gpus(usage.gpus_of(run), filter))
      time += held.used_time(filter.window);
    return time;
  }

  IdleGroup& group_of(const Run& run) {
    Strings values;
    for (const IdleKey& key : keys_) values.push_back(run.*key.member);
    return by_keys_[values];
  }

  const std::vector<IdleKey>& keys_;
  std::map<Strings, IdleGroup> by_keys_;
};

// Worst first. Warns of the unmeasured runs that it leaves out, which would else look busy.
std::vector<IdleRun> rank_idle(const Arguments& arguments, const MeasuredRuns& found,
                               const RunFilter& filter) {
  const bool running = arguments.has("running");
  const bool keeps_all =
      arguments.has("all") || (!running && (arguments.has("by") || arguments.has("jobs")));
  std::vector<IdleRun> runs;
  size_t unmeasured = 0;
  for (const Run& run : found.runs) {
    IdleRun idle = measure_idle(run, found.usage, filter);
    if (idle.time.held() == 0) continue;
    if (keeps_all || (running ? !idle.idle_now.empty() : idle.time.idle > 0)) {
      runs.push_back(std::move(idle));
    } else if (running ? !is_observed_now(found.usage.gpus_of(run)) : idle.time.measured() == 0) {
      ++unmeasured;
    }
  }
  if (unmeasured > 0) {
    warn(fmt::format("unmeasured, so neither idle nor used: the GPUs of {} {}; --all lists them",
                     unmeasured, unmeasured == 1 ? "run" : "runs"));
  }
  std::stable_sort(runs.begin(), runs.end(), [&](const IdleRun& a, const IdleRun& b) {
    return running ? a.idle_now_seconds > b.idle_now_seconds : a.time.idle > b.time.idle;
  });
  return runs;
}

// Empty unless the watchdog has cancelled some of the query's runs.
std::string time_returned(RunQuery& query, const JobActions& actions) {
  RunFilter cancelled = query.filter();
  for (const auto& [run_id, list] : actions) {
    if (list.back().action == "cancel") cancelled.run_ids.insert(run_id);
  }
  if (cancelled.run_ids.empty()) return "";
  size_t count = 0;
  double seconds = 0;
  query.store().runs(cancelled, Detail::kBrief, [&](const Run& run) {
    seconds += actions.at(run.run_id).back().returned_gpu_seconds.value_or(0);
    ++count;
  });
  if (count == 0) return "";
  return fmt::format(
      "The watchdog cancelled {}, which gave back {:.1f} GPU hours, counted to their time limits.",
      counted(count, "job"), seconds / kHour);
}

int run_idle(const Arguments& arguments) {
  const std::vector<IdleKey> keys = read_idle_keys(arguments);
  Table table = idle_table(arguments, keys);
  if (table.listed_fields()) return 0;
  const bool running = arguments.has("running");
  if (arguments.has("for") && !running) fail("--for needs --running");
  const Time least = arguments.has("for") ? parse_duration(arguments.value("for").value_or("")) : 0;
  const RunFilter filter = read_filter(arguments, running ? 0 : now() - kDefaultIdleWindow);
  RunQuery query(read_site(arguments), filter, running ? RunQuery::kRunning : RunQuery::kAll);
  const bool is_summed = !keys.empty() && !running && filter.jobs.empty();
  const MeasuredRuns found = is_summed ? MeasuredRuns()
                             : running ? find_running(query)
                                       : find_measured_runs(query);
  std::vector<IdleRun> runs = rank_idle(arguments, found, filter);
  const auto is_brief = [&](const IdleRun& idle) {
    return idle.idle_now.empty() || idle.longest_now_seconds < least;
  };
  if (arguments.has("for"))
    runs.erase(std::remove_if(runs.begin(), runs.end(), is_brief), runs.end());
  const JobActions actions =
      running ? JobActions() : read_job_actions(query.store(), filter.window.from);
  const bool as_json = arguments.has("json");
  JsonArray array;
  IdleGroups groups(keys);
  if (is_summed) groups.add_all(query);
  for (IdleRun& idle : runs) {
    if (const auto acted = actions.find(idle.run->run_id); acted != actions.end()) {
      idle.time_returned = acted->second.back().returned_gpu_seconds;
    }
    !keys.empty() ? groups.add(idle)
    : as_json     ? array.add(idle_object(idle))
                  : table.add(idle_row(idle));
  }
  for (const IdleGroup& group : groups.sorted()) {
    as_json ? array.add(group_object(group, keys))
            : table.add(with_time_cells(group.keys, group.runs, group.time));
  }
  const std::string returned = time_returned(query, actions);
  as_json ? array.finish() : table.print();
  if (!returned.empty() && !as_json && table.is_for_people() && !arguments.has("noheader")) {
    fmt::print("\n{}\n", returned);
  }
  return arguments.has("for") && !runs.empty() ? kFoundIdle : 0;
}

const Registration kIdle({
    "idle",
    "who holds GPUs without using them, worst first",
    "",
    {{"idle", "the jobs that left GPUs idle in the last 7 days"},
     {"idle --by user -S now-30days", "the same for each user, over a month"},
     {"idle --running", "the GPUs that are held and idle right now"},
     {"idle --running --for 1h", "those idle for an hour or more; exits with 2 if any is"}},
    Options{
        {"by", "", "LIST", "sum by user, account, partition or cluster"},
        {"running", "", nullptr, "only running jobs with a GPU that is idle now"},
        {"for", "", "LENGTH", "with --running: one that has been idle this long, as in 30m or 2h"},
        {"all", "", nullptr, "also list the runs without idle time, and the unmeasured"}} +
        filter_options() + table_options() + watch_options() + store_options(),
    run_idle,
    "Times are GPU time within the window. A GPU is idle below 5% utilisation, as sampled by\n"
    "gpuidx-node. Time without samples is unmeasured, never idle.",
});

}  // namespace
}  // namespace gpuidx::cli
