#include <cmath>
#include <deque>

#include "base/error.h"
#include "base/local_time.h"
#include "cli/command.h"
#include "cli/filters.h"
#include "cli/output/table.h"
#include "cli/output/watch.h"
#include "cli/views/usage_text.h"
#include "query/job_actions.h"
#include "query/stragglers.h"
#include "query/usage_records.h"
#include "record/dimensions.h"

namespace gpuidx::cli {
namespace {

constexpr Time kDefaultIdleWindow = 7 * kDay;
constexpr int kFoundIdle = 2;

struct IdleRun {
  Run run;
  size_t gpus = 0;
  UsedTime time;  // within the window
  Idleness idleness;
  std::vector<Gpu> idle_now;
  double idle_now_seconds = 0;  // summed over them
  double longest_now_seconds = 0;
  std::optional<double> time_returned;  // by the watchdog's cancelling it
  std::vector<Hang> hangs = {};
  double hung = 0;  // GPU seconds within the window

  bool hangs_now() const { return run.is_live() && present_hang(hangs); }
  bool is_wasteful(bool now) const {
    return now ? !idle_now.empty() || hangs_now() : time.idle + hung > 0;
  }
  double waste(bool now) const {
    return now ? idle_now_seconds + (hangs_now() ? hung : 0) : time.idle + hung;
  }
};

// Adds up what came back from the runs that the watchdog cancelled.
struct ReturnedTime {
  JobActions actions;
  size_t jobs = 0;
  double seconds = 0;

  std::optional<double> add(const Run& run) {
    const auto found = actions.find(run.run_id);
    if (found == actions.end() || found->second.back().action != "cancel") return std::nullopt;
    ++jobs;
    seconds += found->second.back().returned_gpu_seconds.value_or(0);
    return found->second.back().returned_gpu_seconds;
  }
};

struct IdleGroup {
  size_t runs = 0;
  UsedTime time;
  double hung = 0;
};

using IdleKeys = std::vector<const GroupKey*>;

IdleRun measure_idle(const Run& run, const std::vector<HeldGpu>& gpus, const RunFilter& filter,
                     Time hung_after) {
  IdleRun idle{run, 0, {}, idleness_of(gpus), {}, 0, 0, {}, hangs_of(gpus, hung_after)};
  for (const HeldGpu& held : selected_gpus(gpus, filter)) {
    idle.gpus += held.count();
    idle.time += held.used_time(filter.window);
    idle.hung += hung_seconds(held, idle.hangs, filter.window);
    const double spell = run.is_live() ? present_spell(held).seconds : 0;
    if (spell == 0 || !held.gpu) continue;
    idle.idle_now.push_back(*held.gpu);
    idle.idle_now_seconds += spell;
    idle.longest_now_seconds = std::max(idle.longest_now_seconds, spell);
  }
  return idle;
}

Fields with_time_fields(Fields row, const char* noun, size_t count, const UsedTime& time,
                        double hung) {
  const bool is_measured = time.measured() > 0;
  const Cell part = is_measured ? Cell::amount(100 * time.idle / time.measured(), 0, "%") : "";
  row.insert(row.end(),
             {{{noun, Column::kNumber}, std::to_string(count)},
              {{"Held", Column::kNumber}, Cell::length(std::llround(time.held()))},
              {{"Idle", Column::kNumber}, is_measured ? Cell::length(std::llround(time.idle)) : ""},
              {{"IdlePart", Column::kNumber}, part},
              {{"Unmeasured", Column::kNumber}, Cell::length(std::llround(time.unmeasured))},
              {{"Hung", Column::kNumber}, hung > 0 ? Cell::length(std::llround(hung)) : ""}});
  return row;
}

std::string describe_waste(const IdleRun& idle, std::string (*spell)(Time)) {
  Strings words;
  if (!idle.hangs.empty()) {
    words.push_back(fmt::format("{} {}", idle.hangs_now() ? "hangs since" : "hung from",
                                format_local_time(idle.hangs.back().span.from)));
  }
  if (!idle.idleness.patterns.empty()) words.push_back(describe_patterns(idle.idleness, spell));
  return join(words, "; ");
}

std::string default_idle_format(const IdleKeys& keys, bool running, bool shows_hung) {
  const std::string rest = shows_hung ? "Hung,Unmeasured" : "Unmeasured";
  std::string groups;
  for (const GroupKey* key : keys) groups.append(key->title).append(",");
  if (!keys.empty()) return groups + "Runs,Held,Idle,IdlePart," + rest;
  if (running) return "JobID,User,GPUs,IdleNow,IdleFor,Idle," + rest + ",Pattern";
  return "JobID,User,State,Start,GPUs,Held,Idle,IdlePart," + rest + ",Pattern";
}

Fields idle_fields(const IdleRun& idle) {
  const Run& run = idle.run;
  Strings labels;
  for (const Gpu& gpu : idle.idle_now) labels.push_back(gpu.label());
  const Cell spell =
      labels.empty() ? Cell() : Cell::length(std::llround(idle.idle_now_seconds / labels.size()));
  Cell pattern = describe_waste(idle, format_duration);
  pattern.spoken = describe_waste(idle, format_length);
  const Fields row = {{{"JobID"}, job_label(run)},
                      {{"Cluster"}, run.cluster},
                      {{"User"}, run.username},
                      {{"Account"}, run.account},
                      {{"JobName"}, run.job_name},
                      {{"State"}, run.state.name()},
                      {{"Start"}, format_local_time(run.start)},
                      {{"IdleNow", Column::kWhole}, join(labels, ",")},
                      {{"IdleFor", Column::kNumber}, spell},
                      {{"Pattern"}, pattern}};
  return with_time_fields(row, "GPUs", idle.gpus, idle.time, idle.hung);
}

std::string idle_object(const IdleRun& idle) {
  json::Builder out;
  add_run_heading(out.object(), idle.run);
  add_used_time(out.integer("gpu_count", idle.gpus), idle.time);
  out.texts("patterns", pattern_names(idle.idleness));
  if (idle.hung > 0) out.number("hung_seconds", idle.hung);
  if (idle.hangs_now()) out.time_if("@hung_since", idle.hangs.back().span.from);
  if (!idle.idle_now.empty()) {
    Strings ids;
    for (const Gpu& gpu : idle.idle_now) ids.push_back(gpu.id());
    out.texts("idle_now_gpu_ids", ids).number("idle_now_seconds", idle.idle_now_seconds);
    out.number("idle_now_longest_seconds", idle.longest_now_seconds);
  }
  return out.number_if("returned_gpu_seconds", idle.time_returned).finish();
}

using IdleGroups = std::map<Strings, IdleGroup>;

IdleGroup& group_of(IdleGroups& groups, const IdleKeys& keys, const Run& run) {
  Strings values;
  for (const GroupKey* key : keys) values.push_back(key->of_run(run));
  return groups[values];
}

void add_to_group(IdleGroups& groups, const IdleKeys& keys, const Run& run, const UsedTime& time,
                  double hung = 0) {
  if (time.held() == 0) return;
  IdleGroup& group = group_of(groups, keys, run);
  group.runs += 1;
  group.time += time;
  group.hung += hung;
}

// Keeps no run, and lets the store add up.
IdleGroups sum_idle(RunQuery& query, const IdleKeys& keys, Time hung_after,
                    ReturnedTime& returned) {
  const RunFilter& filter = query.filter();
  IdleGroups groups;
  const auto add = [&](const Run& run, const UsageIndex& usage) {
    UsedTime time;
    for (const HeldGpu& held : selected_gpus(usage.gpus_of(run), filter))
      time += held.used_time(filter.window);
    add_to_group(groups, keys, run, time);
    returned.add(run);
  };
  join_usage(query, {filter.window.from, filter.window.to}, {add, UsageJoin::kStandIns});
  for_each_hung_run(query, hung_after,
                    [&](const Run& run, const UsageIndex& usage, const auto& hangs) {
                      for (const HeldGpu& held : selected_gpus(usage.gpus_of(run), filter)) {
                        if (const double hung = hung_seconds(held, hangs, filter.window); hung > 0)
                          group_of(groups, keys, run).hung += hung;
                      }
                    });
  return groups;
}

Fields group_fields(const IdleKeys& keys, const Strings& values, const IdleGroup& group) {
  Fields row;
  for (size_t i = 0; i < keys.size(); ++i) row.emplace_back(Column{keys[i]->title}, values[i]);
  return with_time_fields(row, "Runs", group.runs, group.time, group.hung);
}

// Worst first.
void print_groups(const IdleGroups& groups, const IdleKeys& keys, Table& table) {
  std::vector<std::pair<Strings, IdleGroup>> sorted(groups.begin(), groups.end());
  std::stable_sort(sorted.begin(), sorted.end(), [](const auto& a, const auto& b) {
    return std::llround((a.second.time.idle + a.second.hung) * 1000) >
           std::llround((b.second.time.idle + b.second.hung) * 1000);
  });
  const auto to_json = [&](const auto& group) {
    json::Builder out;
    out.object();
    for (size_t i = 0; i < keys.size(); ++i) out.text_if(keys[i]->json_key, group.first[i]);
    add_used_time(out.integer("runs", group.second.runs), group.second.time);
    if (group.second.hung > 0) out.number("hung_seconds", group.second.hung);
    return out.finish();
  };
  const auto to_fields = [&](auto& group) { return group_fields(keys, group.first, group.second); };
  table.print(sorted, to_fields, to_json);
}

// Worst first. Warns of the unmeasured runs that it leaves out, which would else look busy.
std::deque<IdleRun> rank_idle(const Arguments& arguments, RunQuery& query, Time least,
                              ReturnedTime& returned) {
  const bool running = arguments.has("running");
  const bool keeps_all = arguments.has("all") || (!running && arguments.has("jobs"));
  const Time hung_after = read_hung_after(arguments);
  std::deque<IdleRun> runs;
  size_t unmeasured = 0;
  const auto take = [&](const Run& run, const UsageIndex& usage) {
    const std::vector<HeldGpu> gpus = usage.gpus_of(run);
    IdleRun idle = measure_idle(run, gpus, query.filter(), hung_after);
    idle.time_returned = returned.add(run);
    if (idle.time.held() == 0) return;
    if (!keeps_all && !idle.is_wasteful(running)) {
      if (running ? !is_observed_now(gpus) : idle.time.measured() == 0) ++unmeasured;
    } else if (!arguments.has("for") ||
               (!idle.idle_now.empty() && idle.longest_now_seconds >= least)) {
      runs.push_back(std::move(idle));
    }
  };
  if (running) {
    const MeasuredRuns found = find_running(query);
    for (const Run& run : found.runs) take(run, found.usage);
  } else {
    join_usage(query, {}, {take, UsageJoin::kStandIns});
  }
  if (unmeasured > 0) {
    warn(fmt::format("unmeasured, so neither idle nor used: the GPUs of {}; --all lists them",
                     counted(unmeasured, "run")));
  }
  const auto seconds = [&](const IdleRun& idle) { return idle.waste(running); };
  std::sort(runs.begin(), runs.end(), [&](const IdleRun& a, const IdleRun& b) {
    return seconds(a) != seconds(b) ? seconds(a) > seconds(b) : is_earlier_job(a.run, b.run);
  });
  return runs;
}

int run_idle(const Arguments& arguments) {
  const IdleKeys keys = parse_group_keys(arguments.list("by"), KeysOf::kRuns);
  const bool running = arguments.has("running");
  const Fields blank =
      keys.empty() ? idle_fields({}) : group_fields(keys, Strings(keys.size()), {});
  const Table asked(arguments, headings_of(blank));
  if (asked.listed_fields()) return 0;
  if (arguments.has("for") && !running) fail("--for needs --running");
  const Time least = arguments.has("for") ? parse_duration(arguments.value("for").value_or("")) : 0;
  RunFilter filter = read_filter(arguments, running ? 0 : now() - kDefaultIdleWindow);
  filter.skips_drains = true;
  RunQuery query(read_site(arguments), filter, running ? RunQuery::kRunning : RunQuery::kAll);
  const bool is_summed = !keys.empty() && !running;
  ReturnedTime returned{running ? JobActions()
                                : read_job_actions(query.store(), filter.window.from)};
  IdleGroups groups =
      is_summed ? sum_idle(query, keys, read_hung_after(arguments), returned) : IdleGroups();
  const auto runs =
      is_summed ? std::deque<IdleRun>() : rank_idle(arguments, query, least, returned);
  for (const IdleRun& idle : runs) add_to_group(groups, keys, idle.run, idle.time, idle.hung);
  const bool has_hangs =
      std::any_of(groups.begin(), groups.end(), [](auto& each) { return each.second.hung > 0; });
  // Programs get the same columns whatever the answer.
  Table table(arguments, headings_of(blank),
              default_idle_format(keys, running, has_hangs && asked.tells_story()));
  if (keys.empty()) {
    table.print(runs, idle_fields, idle_object);
  } else {
    print_groups(groups, keys, table);
  }
  if (returned.jobs > 0 && table.tells_story()) {
    fmt::print(
        "\nThe watchdog cancelled {}, which gave back {:.1f} GPU hours, counted to their time "
        "limits.\n",
        counted(returned.jobs, "job"), returned.seconds / kHour);
  }
  return arguments.has("for") && !runs.empty() ? kFoundIdle : 0;
}

const Registration kIdle({
    "idle",
    "who holds GPUs without using them, worst first",
    "",
    {{"idle", "the jobs that left GPUs idle in the last 7 days"},
     {"idle --by user -S now-30days", "the same for each user, over a month"},
     {"idle --running", "the jobs that are idle or hang right now"},
     {"idle --running --for 1h", "those idle for an hour or more; exits with 2 if any is"}},
    Options{
        {"by", "", "LIST", group_key_names(KeysOf::kRuns)},
        {"running", "", nullptr, "only running jobs that hang, or have a GPU that is idle now"},
        {"for", "", "LENGTH", "with --running: one that has been idle this long, as in 30m or 2h"},
        {"all", "", nullptr, "also list the runs without idle time, and the unmeasured"},
        kHungAfterOption} +
        filter_options() + table_options() + watch_options() + store_options(),
    run_idle,
    "Times are GPU time within the window. A GPU is idle below 5% utilisation, as sampled by\n"
    "gpuidx-node. Time without samples is unmeasured, never idle. Hung is time in which a GPU\n"
    "looked busy, in a job that hung; --for does not count it.",
});

}  // namespace
}  // namespace gpuidx::cli
