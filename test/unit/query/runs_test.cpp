#include "query/runs.h"

#include "base/warnings.h"
#include "query/report.h"
#include "query/sorted_runs.h"
#include "stored_query.h"
#include "support/check.h"

namespace gpuidx::test {
namespace {

Strings sorted_labels(RunQuery query, Detail detail = Detail::kBrief) {
  Strings labels;
  SortedRuns(query, detail).for_each([&](const Run& run) {
    labels.push_back(fmt::format("{} {} {}", run.cluster, job_label(run), run.start - kMarchFirst));
  });
  return labels;
}

}  // namespace

Test(run_query, a_user_whom_nobody_knows_is_an_error_and_a_gpu_a_warning) {
  const Scratch store;
  Run run = make_run(1, march_hour(0), march_hour(1), "n1:0");
  run.username = "long-gone";
  store_runs(store.path(), {run});
  RunFilter filter;
  filter.window.from = march_hour(2);
  filter.users = {"long-gone", "root", "54001"};
  require_equal(sorted_labels(query_of(store, filter)), {});
  filter.users = {"long-gnoe"};
  require_error([&] { sorted_labels(query_of(store, filter)); }, "unknown user 'long-gnoe'");

  filter.users.clear();
  filter.gpus = {{"n1", 0}};
  warnings_given();
  sorted_labels(query_of(store, filter));
  require_equal(warnings_given(), "");
  filter.gpus = {{"n1", 7}};
  sorted_labels(query_of(store, filter));
  require_contains(warnings_given(), "has ever held n1:7");
}

Test(run_query, lost_records_make_an_answer_incomplete_and_a_silent_sender_does_not) {
  const Scratch store;
  DeliveryStatus sender;
  sender.cluster = "lab";
  sender.recording_since = march_hour(0);
  sender.seen = sender.delivered_through = march_hour(5);
  store_records(store.path(), {to_record(sender)});
  query_of(store);
  require_contains(warnings_given(), "has not reported");
  require(!is_answer_incomplete(), "an archived store has all that there is");

  sender.set_aside = 1;
  store_records(store.path(), {to_record(sender)});
  const RunQuery query = query_of(store);
  require(is_answer_incomplete(), "a record was set aside");
  warnings_given();
  query.with_filter({});
  require_equal(warnings_given(), "");
}

Test(run_query, runs_sort_by_cluster_job_task_and_start) {
  const Scratch store;
  std::vector<Run> runs;
  for (const auto& [jobid, start] :
       {std::pair(10, 30), {10, 0}, {9, 50}, {12, 1}, {11, 2}, {99, 3}}) {
    runs.push_back(make_run(jobid, kMarchFirst + start, kMarchFirst + start + 5, "n1:0"));
  }
  runs[3].array_job_id = runs[4].array_job_id = 8;
  runs[3].array_task_id = 2;
  runs[4].array_task_id = 10;
  runs[5].cluster = "big";
  runs[5].run_id = make_run_id(runs[5]);
  store_runs(store.path(), runs);
  for (const Detail detail : {Detail::kBrief, Detail::kWhole}) {
    require_equal(sorted_labels(query_of(store), detail),
                  {"big 99 3", "lab 8_2 1", "lab 8_10 2", "lab 9 50", "lab 10 0", "lab 10 30"});
  }
}

Test(run_query, without_slurmdbd_the_runs_tell_the_accounts_below) {
  const Scratch store;
  std::vector<Run> runs;
  for (const char* path : {"/root/vision/retina/rods/rods", "/root/speech/speech"}) {
    Run& run = runs.emplace_back(make_run(runs.size() + 1, march_hour(0), march_hour(1), "n1:0"));
    run.account = split(path, '/').back();
    run.parent_accounts = path;
    run.carried = {{"parent_accounts", json::quote(path)}};
  }
  store_runs(store.path(), runs);
  RunFilter filter;
  filter.accounts = {"vision"};
  RunQuery query = query_of(store, filter);
  require_equal(accounts_below(query), {"retina", "rods"});
}

}  // namespace gpuidx::test
