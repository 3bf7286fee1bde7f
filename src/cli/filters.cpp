#include "cli/filters.h"

#include <unistd.h>
#include "base/error.h"
#include "base/host_list.h"
#include "base/local_time.h"
#include "base/warnings.h"
#include "cli/report/columns.h"
#include "cluster/live.h"
#include "cluster/viewer.h"

namespace gpuidx::cli {
namespace {

NameSet name_set(const Strings& names) { return {names.begin(), names.end()}; }

// Slurm keeps accounts, QOS names and GPU types in lower case, and sacct takes either.
NameSet either_case(const Strings& names) {
  NameSet both = name_set(names);
  for (const std::string& name : names) both.insert(lower(name));
  return both;
}

Window read_window(const Arguments& arguments, Time default_start) {
  const auto start = arguments.value("starttime");
  const auto end = arguments.value("endtime");
  Window window;
  window.to = end ? parse_local_time(*end) : now();
  if (start) {
    window.from = parse_local_time(*start);
  } else if (!arguments.has("jobs")) {
    window.from = default_start;
  }
  if (window.from > window.to) {
    fail("the window starts ({}) after it ends ({}); give -S and -E",
         format_local_time(window.from), format_local_time(window.to));
  }
  return window;
}

JobSelectors read_jobs(const Arguments& arguments) {
  std::map<uint32_t, Indices> tasks_by_array;
  size_t tasks = 0;
  JobSelectors jobs;

  for (const std::string& text : arguments.list("jobs")) {
    JobSelector job = parse_job_selector(text);

    if ((tasks += job.tasks.size()) > kMaxArrayTask + 1) {
      fail("-j names more than {} array tasks; a bare id selects all of an array's",
           kMaxArrayTask + 1);
    }
    if (job.tasks.empty()) {
      jobs.push_back(job);
    } else {
      Indices& all = tasks_by_array[job.id];
      all.insert(all.end(), job.tasks.begin(), job.tasks.end());
    }
  }
  for (auto& [id, all] : tasks_by_array) {
    std::sort(all.begin(), all.end());
    jobs.push_back({id, std::move(all), {}});
  }
  return jobs;
}

}  // namespace

Options store_options() { return {kStoreOption}; }

SiteConfig read_site(const Arguments& arguments) {
  SiteConfig site = load_site_config(arguments.value("store"), find_cluster_settings());
  for (const std::string& note : site.notes) warn(note);
  return site;
}

Time read_hung_after(const Arguments& arguments) {
  const Time after = parse_duration(arguments.value("hung-after").value_or(""));
  if (after == 0) fail("--hung-after must be a second or more");
  return after;
}

Arguments without_shorthand(Arguments arguments, bool takes_jobs) {
  for (const std::string& job : takes_jobs ? arguments.operands() : Strings())
    arguments.add("jobs", job);
  const auto period = arguments.value("period");
  if (!period) return arguments;
  if (arguments.has("starttime") || arguments.has("endtime")) fail("{}", kPeriodOrWindow);
  const Window window = parse_period(*period, now());
  arguments.add("starttime", fmt::format("uts{}", window.from));
  arguments.add("endtime", fmt::format("uts{}", window.to));
  return arguments;
}

Options window_options() {
  return {
      {"starttime", "S", "TIME", "start of the window: 2026-03-02T03:14, 03/02, now-7days, 7d"},
      {"endtime", "E", "TIME", "end of the window (default: now)"},
      kPeriodOption,
      {"clusters", "M", "LIST", "only these clusters (default: all)"},
  };
}

Options filter_options() {
  return window_options() +
         Options{
             {"jobs", "j", "LIST", "job ids: 812, 812_4, 812_[1-9], 812+1; searches all history"},
             {"gpu", "", "LIST", "GPUs, by node and Slurm's IDX: n1:2, n1_gpu2, n[1-4]:0-1"},
             {"type", "", "LIST", "GPU types"},
             {"nodelist|nodes", "Nw", "HOSTS", "runs on any of these nodes: gpu[01-04,07]"},
             {"user|uid", "u", "LIST", "user names or ids (default: all)"},
             kMeOption,
             {"group|gid", "g", "LIST", "group names or ids"},
             {"accounts", "A", "LIST", "accounts"},
             {"partition", "r", "LIST", "partitions"},
             {"qos", "q", "LIST", "QOS names"},
             {"state", "s", "LIST", "states, long or short: F,NF,TIMEOUT"},
             {"name", "", "LIST", "job names"},
             {"allusers|allclusters|allocations|duplicates", "aLXD", nullptr,
              "accepted as in sacct; all users, clusters and runs show anyway"},
         };
}

NameSet read_clusters(const Arguments& arguments) {
  const NameSet names = either_case(arguments.list("clusters"));
  return names.count("all") + names.count("-1") != 0 ? NameSet() : names;
}

Options step_options() {
  return {{"steps", "", nullptr, "the jobs' steps in place of the jobs; -s then picks steps"}};
}

StepSelection read_steps(const Arguments& arguments) {
  StepSelection selection{arguments.has("steps"), {}, {}};
  for (const std::string& text : arguments.list("jobs")) {
    if (contains(text, '.')) {
      selection.named.push_back(text);
    } else {
      selection.whole.push_back(parse_job_selector(text));
    }
  }
  return selection;
}

RunFilter read_filter(const Arguments& arguments, Time default_start, bool answers_by_step) {
  RunFilter filter{read_window(arguments, default_start), read_clusters(arguments)};
  filter.users = name_set(arguments.list("user"));
  if (arguments.has("me")) filter.users.insert({name_of_user(getuid()), std::to_string(getuid())});
  filter.groups = name_set(arguments.list("group"));
  filter.accounts = either_case(arguments.list("accounts"));
  filter.partitions = name_set(arguments.list("partition"));
  filter.qos = either_case(arguments.list("qos"));
  filter.job_names = name_set(arguments.list("name"));
  filter.gpu_types = either_case(arguments.list("type"));
  filter.nodes = name_set(expand_hosts(join(arguments.list("nodelist"), ",")));
  for (const std::string& state : arguments.list("state"))
    filter.states.emplace(state_name(parse_state(state)));
  filter.jobs = read_jobs(arguments);
  if (!answers_by_step && contains(join(arguments.list("jobs"), ","), '.')) {
    warn(
        "only jobs and common answer by step: this shows the whole job, which may differ from the "
        "step");
  }
  if (arguments.has("gpu")) {
    for (const Gpu& gpu : parse_gpus(join(arguments.list("gpu"), ","))) filter.gpus.insert(gpu);
  }
  return filter;
}

}  // namespace gpuidx::cli
