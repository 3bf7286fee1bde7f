#include <random>

#include "node/step_relay.h"
#include "plugins/spank/gpuidx/gpu_set.h"
#include "support/check.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

using spank::GpuSet;

// Each task is its SLURM_STEP_GPUS and what its cgroup refuses.
std::string own_gpus_of_second(const char* step,
                               const std::vector<std::pair<const char*, const char*>>& tasks) {
  std::vector<spank::TaskView> views;
  views.reserve(tasks.size());
  for (const auto& [named, denied] : tasks)
    views.push_back({GpuSet::parse(named), GpuSet::parse(denied)});
  return own_gpus(GpuSet::parse(step), views.data(), views.size(), 1).text().chars;
}

}  // namespace

Test(step_files, a_task_has_gpus_of_its_own_only_where_that_is_certain) {
  require_equal(own_gpus_of_second("2,3", {{"2", ""}, {"3", ""}}), "3");
  require_equal(own_gpus_of_second("2,3", {{"2", "3"}, {"2", "2"}}), "3");
  require_equal(own_gpus_of_second("2,3", {{"2,3", ""}, {"2,3", ""}}), "");
  require_equal(own_gpus_of_second("2,3", {{"2", ""}, {"2", ""}}), "");
  require_equal(own_gpus_of_second("2,3", {{"0", ""}, {"1", ""}}), "");
  for (const char* text : {"", "1,", "1,x", "-1", "1024", "99999999999999999999"})
    require(GpuSet::parse(text).is_empty(), text);
}

Test(step_files, a_line_is_read_whole_or_refused) {
  const std::string line =
      "step1\t8.77\t8\t2\tada\t1772323200\t1772323260\t1,3\t139\t1772323259250\t5\t3\tend";
  const Step step = node::parse_step_line(line).step;
  require_equal(std::pair(step.step_id, step.exit_code), {"2", "0:11"});
  require_equal(step.gpus, {1, 3});
  require_equal(step.failed_gpus, {3});
  for (size_t size = 0; size < line.size(); ++size)
    require_error([&] { node::parse_step_line(line.substr(0, size)); }, "is not a line");
}

Test(step_files, folding_keeps_the_count_of_each_outcome_on_each_gpu) {
  std::mt19937 dice(13);
  node::StepFolder folder;
  std::map<std::pair<uint32_t, std::string>, uint32_t> given;
  std::vector<Step> records;
  for (uint32_t number = 0; number < 5000; ++number) {
    Step step;
    step.step_id = std::to_string(number);
    step.gpus = {static_cast<uint32_t>(dice() % 4)};
    if (dice() % 5 == 0) step.exit_code = "1:0";
    ++given[{step.gpus[0], step.exit_code}];
    if (!folder.absorb("8.77", step, kMarchFirst)) records.push_back(step);
  }
  for (const Step& fold : folder.close({}, kMarchFirst)) records.push_back(fold);
  decltype(given) stored;
  for (const Step& step : records) stored[{step.gpus[0], step.exit_code}] += step.count;
  require(stored == given, "the counts differ");
  require_equal(records.size(), 200 + 200 + 4 * 2);
}

}  // namespace gpuidx::test
