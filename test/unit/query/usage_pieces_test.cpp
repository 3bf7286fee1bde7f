
#include <random>

#include "query/usage_records.h"
#include "support/check.h"
#include "support/runs.h"
#include "support/shell.h"

namespace gpuidx::test {
namespace {

constexpr Window kThreeWeeks{kMarchFirst, kMarchFirst + 21 * kDay};

// Jobs on n1, in a directory. A GPU is idle in every third minute of a record.
class UsageHistory {
 public:
  void add_run(const Run& run) { records_.push_back(to_record(run)); }

  void add_usage(uint32_t job, const Window& span, bool is_open = false) {
    for (Time from = span.from; from < span.to; from += 6 * kHour) {
      Usage usage{"lab", job, "ada", {"n1", job}, "", from, std::min(span.to, from + 6 * kHour)};
      usage.timeline_step = kMinute;
      double idle = 0;
      for (Time minute = from; minute < usage.end; minute += kMinute) {
        const bool is_idle = usage.util_timeline.size() % 3 == 0;
        usage.util_timeline.push_back(is_idle ? 0 : 90);
        idle += is_idle ? std::min(kMinute, usage.end - minute) : 0;
      }
      const double length = usage.end - from;
      usage.sampled_seconds = length;
      usage.idle_seconds = idle;
      usage.util_mean = 90 * (1 - idle / length);
      records_.push_back(is_open ? to_latest_record(usage) : to_record(usage));
    }
  }

  RunQuery ask(const RunFilter& filter) {
    SiteConfig site;
    site.store.location = scratch_.path("store");
    if (!records_.empty()) store_records(site.store.location, std::exchange(records_, {}));
    return {site, filter};
  }

  // For each visit the job, and its idle, used and unmeasured seconds in the window.
  Strings visits(const RunFilter& filter, bool sums, bool wants_all = true) {
    const Window& window = filter.window;
    Strings lines;
    const auto note = [&](const Run& run, const UsageIndex& usage) {
      UsedTime time;
      for (const HeldGpu& held : usage.gpus_of(run)) time += held.used_time(window);
      lines.push_back(fmt::format("{}{} {:.3f} {:.3f} {:.3f}", run.jobid,
                                  run.run_id.empty() ? "?" : "", time.idle, time.used,
                                  time.unmeasured));
    };
    RunQuery query = ask(filter);
    join_usage(query, sums ? std::vector{window.from, window.to} : std::vector<Time>(),
               {note, wants_all ? UsageJoin::kStandIns : UsageJoin::kMeasured});
    std::sort(lines.begin(), lines.end());
    return lines;
  }

 private:
  Scratch scratch_;
  std::vector<Record> records_;
};

Run job_on_its_gpu(uint32_t job, Time start, Time length) {
  return make_run(job, start, start + length, fmt::format("n1:{}", job));
}

RunFilter within(const Window& window) {
  RunFilter filter;
  filter.window = window;
  return filter;
}

}  // namespace

Test(join_usage, leaves_out_what_overhangs_a_run) {
  UsageHistory history;
  history.add_run(job_on_its_gpu(1, kMarchFirst + kHour, 3 * kHour));
  history.add_usage(1, {kMarchFirst + kHour, kMarchFirst + 4 * kHour + 50});
  for (const bool sums : {false, true})
    require_equal(history.visits(within(kThreeWeeks), sums), {"1 3600.000 7200.000 0.000"});
}

Test(join_usage, visits_each_run_once_and_sums_say_what_records_do) {
  UsageHistory history;
  std::mt19937 random(2);
  constexpr Time kOverhangs[] = {0, 1, 5, 6, 50, kHour};
  constexpr uint32_t kJobs = 36;
  for (uint32_t job = 1; job <= kJobs; ++job) {
    Run run = job_on_its_gpu(job, kMarchFirst - kDay + Time(random() % (21 * kDay)),
                             kDay + 1 + Time(random() % (4 * kDay)));
    if (job % 5 == 0) run.suspended_seconds = kHour;
    history.add_run(run);
    if (job % 7 != 0) history.add_usage(job, {run.start, run.end + kOverhangs[job % 6]});
  }
  RunFilter filter = within(kThreeWeeks);
  const Strings by_records = history.visits(filter, false);
  require_equal(by_records.size(), kJobs);
  require_equal(history.visits(filter, true), by_records);
  require_equal(history.visits(filter, true, false).size(), kJobs - kJobs / 7);
  filter.users = {"ada"};
  for (const bool sums : {false, true}) require_equal(history.visits(filter, sums), by_records);
}

Test(join_usage, counts_a_stretch_that_a_dead_node_left_open) {
  UsageHistory history;
  history.add_run(job_on_its_gpu(1, kMarchFirst, 10 * kHour));
  history.add_usage(1, {kMarchFirst, kMarchFirst + 6 * kHour});
  history.add_usage(1, {kMarchFirst + 6 * kHour, kMarchFirst + 9 * kHour}, true);
  for (const bool sums : {false, true})
    require_equal(history.visits(within(kThreeWeeks), sums), {"1 10800.000 21600.000 3600.000"});
}

Test(join_usage, only_a_job_without_any_run_gets_a_stand_in) {
  UsageHistory history;
  history.add_usage(1, {kMarchFirst + kDay, kMarchFirst + 4 * kDay});
  history.add_run(job_on_its_gpu(2, kMarchFirst - 2 * kHour, kHour));
  history.add_usage(2, {kMarchFirst - 2 * kHour, kMarchFirst + kHour});
  const Strings stand_in{"1? 86400.000 172800.000 0.000"};
  for (const bool sums : {false, true}) {
    RunFilter filter = within(kThreeWeeks);
    require_equal(history.visits(filter, sums), stand_in);
    require_equal(history.visits(filter, sums, false), {});
    for (const uint32_t id : {1, 2}) filter.jobs.push_back({id, {}, {}});
    require_equal(history.visits(filter, sums), stand_in);
    filter.accounts = {"vision"};
    require_equal(history.visits(filter, sums), {});
  }
}

Test(find_measured_runs, covers_a_run_whole_whatever_the_window) {
  UsageHistory history;
  history.add_run(job_on_its_gpu(1, kMarchFirst, 3 * kDay));
  history.add_usage(1, {kMarchFirst, kMarchFirst + 3 * kDay});
  history.add_run(make_run(2, kMarchFirst, kMarchFirst + 3 * kDay, ""));
  RunQuery query = history.ask(within({kMarchFirst + kDay, kMarchFirst + kDay + kHour}));
  const MeasuredRuns found = find_measured_runs(query);
  require_equal(found.runs.size(), 1);
  require_near(found.usage.gpus_of(found.runs[0]).at(0).used_time().idle, kDay, 1e-6);
}

}  // namespace gpuidx::test
