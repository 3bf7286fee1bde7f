#include "query/steps.h"

#include "stored_query.h"
#include "support/check.h"

namespace gpuidx::test {
namespace {

Record step_of_job_7(const char* id, const char* node, Time start, const char* exit_code) {
  return to_record(
      Step{"lab", 7, "ada", node, id, start, start + kMinute, {0}, exit_code, 0, {}, {}, 1, ""});
}

Strings steps_shown(const Scratch& store, const StepSelection& selection, uint32_t jobid) {
  RunFilter filter;
  filter.jobs.push_back({jobid, {}, {}});
  RunQuery query = query_of(store, filter);
  Strings rows;
  for (const RunOrStep& part : find_runs_and_steps(query, filter, selection, Detail::kBrief)) {
    rows.push_back(join({part.label(), part.nodes, part.state.name(), part.job_name}, " "));
  }
  return rows;
}

// Job 7 was requeued once, and job 8 has no steps.
void store_requeued_job(const Scratch& store) {
  std::vector<Run> runs = {make_run(7, march_hour(0), march_hour(1), "n1:0,n2:0"),
                           make_run(7, march_hour(2), march_hour(3), "n1:0"),
                           make_run(8, march_hour(2), march_hour(3), "n2:0")};
  runs[0].job_name = "first";
  runs[1].job_name = "second";
  runs[2].job_name = "plain";
  store_runs(store.path(), runs);
  store_records(store.path(), {step_of_job_7("0", "n1", march_hour(0), "0:0"),
                               step_of_job_7("0", "n2", march_hour(0), "1:0"),
                               step_of_job_7("0", "n1", march_hour(2) - 2, "0:0")});
}

}  // namespace

Test(step_query, a_step_belongs_to_the_nearest_run_and_fails_with_any_of_its_nodes) {
  const Scratch store;
  store_requeued_job(store);
  StepSelection whole_job{true, {}, {}};
  whole_job.whole.push_back(parse_job_selector("7"));
  require_equal(steps_shown(store, whole_job, 7),
                {"7.0 n1 FAILED first", "7.0 n2 FAILED first", "7.0 n1 COMPLETED second"});
}

Test(step_query, a_job_stands_in_for_a_step_only_if_it_has_none) {
  const Scratch store;
  store_requeued_job(store);
  require_equal(steps_shown(store, {false, {"8.0"}, {}}, 8), {"8 n2 COMPLETED plain"});
  require_contains(warnings_given(), "steps are not recorded for 8.0");
  require_equal(steps_shown(store, {false, {"7.5"}, {}}, 7), {});
  require_contains(warnings_given(), "no record of step 7.5");
}

Test(step_query, the_plugin_is_blamed_only_where_no_step_was_ever_recorded) {
  const Scratch store;
  store_runs(store.path(), {make_run(8, march_hour(2), march_hour(3), "n2:0")});
  steps_shown(store, {true, {}, {}}, 8);
  require_contains(warnings_given(), "spank_gpuidx.so");
  store_records(store.path(), {step_of_job_7("0", "n1", march_hour(0), "0:0")});
  steps_shown(store, {true, {}, {}}, 8);
  require_equal(warnings_given(), "no steps of these jobs are recorded");
}

}  // namespace gpuidx::test
