#include "record/run_filter.h"

#include "support/check.h"
#include "support/runs.h"

namespace gpuidx::test {

Test(run_filter, a_parent_id_selects_its_parts) {
  Run task = make_run(15, 10, 20, "");
  task.array_job_id = 12;
  task.array_task_id = 3;
  Run component = make_run(13, 10, 20, "");
  component.het_job_id = 12;
  component.het_job_offset = 1;
  const auto selected = [&](const char* text) {
    const JobSelector job = parse_job_selector(text);
    return std::string(job.matches(task) ? "task" : "") + (job.matches(component) ? "part" : "");
  };
  require_equal(selected("12"), "taskpart");
  for (const char* text : {"15", "12_3", "12_[1,3-4]", "12_3.batch"})
    require_equal(selected(text), "task");
  for (const char* text : {"13", "12+1"}) require_equal(selected(text), "part");
  for (const char* text : {"12_4", "12+0", "15_3"}) require_equal(selected(text), "");
}

Test(run_filter, names_a_bad_id_or_state) {
  for (const char* text : {"x", "0", "-1", "12_", "12+", "12_x", "4294967296", ".0"}) {
    require_error([&] { parse_job_selector(text); }, text);
  }
  require_error([] { parse_job_selector("1_[1-9999999]"); }, "above the limit");
  require_error([] { parse_state("DONE"); }, "unknown state 'DONE'");
}

Test(run_filter, node_index_and_type_must_meet_in_one_gpu) {
  Run run = make_run(1, 10, 20, "n1:0,n2:1");
  run.gpu_alloc.value()[1].type = "v100";
  run.nodes = "c1,n[1-2]";
  RunFilter filter;
  filter.gpus = {{"n1", 1}, {"n2", 0}};
  require(!filter.matches(run), "it holds neither");
  filter.gpus = {{"n2", 1}};
  require(filter.matches(run), "it holds n2:1");
  filter.gpu_types = {"a100"};
  require(!filter.matches(run), "n2:1 is no a100");
  filter = {};
  filter.nodes = {"c1"};
  require(filter.matches(run), "a node without GPUs counts");
}

Test(run_filter, edges_ids_and_partition_lists_count) {
  Run run = make_run(1, 10, 20, "");
  run.user_id = 1000;
  run.partition = "short,long";
  RunFilter filter;
  filter.users = {"1000"};
  filter.partitions = {"long"};
  for (const Time time : {9, 10, 20, 21}) {
    filter.window = {time, time};
    require_equal(filter.matches(run), time == 10 || time == 20);
  }
  filter.window = {};
  filter.except_run_ids = {run.run_id};
  require(!filter.matches(run), "it is excepted");
}

}  // namespace gpuidx::test
