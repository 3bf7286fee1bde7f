#include "analysis/allocation_time.h"

#include <map>
#include <random>
#include <utility>

#include "support/check.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

using SecondsByName = std::map<std::string, double>;

std::string name_of_group(const GpuTime& sum) {
  return fmt::format("{}|{}|{}|{}|{}", sum.name(Dimension::kUser), sum.type, sum.node,
                     sum.gpu_index ? std::to_string(*sum.gpu_index) : "", sum.period);
}

SecondsByName seconds_of(const AllocationTime& time, double GpuTime::*member) {
  SecondsByName sums;
  time.for_each([&](const GpuTime& sum, const Details& /*details*/) {
    sums[name_of_group(sum)] += sum.*member;
  });
  return sums;
}

Run random_gpu_run(std::mt19937& random, uint32_t jobid) {
  const Time start = 1000 + random() % 60;
  Run run = make_run(jobid, start, start + random() % 30, random() % 2 ? "n1:0,2,n2:1" : "n2:0-1");
  run.username = random() % 2 ? "ada" : "bob";
  for (GpuHold& hold : *run.gpu_alloc) {
    hold.type = random() % 2 ? "a100" : "";
    if (random() % 4 == 0) hold.share = 0.25;
    if (random() % 4 == 0) hold.count = std::exchange(hold.indices, {}).size();
  }
  return run;
}

// The slow way: one GPU and one second at a time.
void count_each_second(const Run& run, const Grouping& grouping, SecondsByName& sums) {
  const auto is_by = [&](Dimension dimension) { return grouping.by.count(dimension) != 0; };
  for (const GpuHold& hold : run.holds()) {
    for (uint32_t gpu = 0; gpu < hold.gpus(); ++gpu) {
      GpuTime group;
      if (is_by(Dimension::kUser)) group.set_name(Dimension::kUser, run.username);
      if (is_by(Dimension::kType)) group.type = hold.type;
      if (is_by(Dimension::kNode) || is_by(Dimension::kGpu)) group.node = hold.node;
      if (is_by(Dimension::kGpu) && !hold.indices.empty()) group.gpu_index = hold.indices[gpu];
      for (; group.period + 1 < grouping.edges.size(); ++group.period) {
        for (Time t = grouping.edges[group.period]; t < grouping.edges[group.period + 1]; ++t) {
          if (t >= run.start && t < run.end) sums[name_of_group(group)] += hold.share.value_or(1);
        }
      }
    }
  }
}

}  // namespace

Test(allocation_time, agrees_with_counting_each_second) {
  std::mt19937 random(4);
  for (unsigned choice = 0; choice < 16; ++choice) {
    Grouping grouping{{}, {1010, 1011, 1030, 1065}};
    unsigned bit = 1;
    for (const auto each :
         {Dimension::kUser, Dimension::kType, Dimension::kNode, Dimension::kGpu}) {
      if ((choice & std::exchange(bit, bit * 2)) != 0) grouping.by.insert(each);
    }
    AllocationTime time({}, grouping);
    SecondsByName expected;
    for (uint32_t jobid = 1; jobid <= 40; ++jobid) {
      const Run run = random_gpu_run(random, jobid);
      time.add(run);
      count_each_second(run, grouping, expected);
    }
    require_equal(seconds_of(time, &GpuTime::gpu_seconds), expected);
  }
}

Test(allocation_time, counts_only_the_selected_gpus_of_a_run) {
  RunFilter filter;
  filter.gpus = {{"n1", 2}, {"n2", 1}};
  AllocationTime time(filter, {{}, {0, 1000}});
  time.add(make_run(1, 100, 110, "n1:0-3,n2:0-1"));
  require_equal(seconds_of(time, &GpuTime::gpu_seconds), {{"||||0", 20}});
}

Test(allocation_time, adds_a_stores_sums_to_runs_and_tells_the_parts) {
  AllocationTime time({}, {{Dimension::kUser}, {100, 200}});
  Run run = make_run(1, 90, 110, "n1:0");
  run.gpu_alloc->at(0).share = 0.5;
  run.gpu_alloc->emplace_back().count = 3;
  time.add(run);
  GpuTime sum;
  sum.set_name(Dimension::kUser, "ada");
  sum.node = "outside the grouping";
  sum.gpu_seconds = 1000;
  sum.shared_seconds = 100;
  time.add(sum);
  require_equal(seconds_of(time, &GpuTime::gpu_seconds), {{"ada||||0", 1035}});
  require_equal(seconds_of(time, &GpuTime::shared_seconds), {{"ada||||0", 105}});
  require_equal(seconds_of(time, &GpuTime::unindexed_seconds), {{"ada||||0", 30}});
}

Test(allocation_time, counts_runs_with_unknown_gpus_only_if_they_have_time_in_the_window) {
  AllocationTime time({}, {{}, {100, 200}});
  for (const Time end : {100, 101}) {
    Run run = make_run(1, 90, end, "");
    time.add(run);
    run.gpu_alloc.reset();
    time.add(run);
  }
  require_equal(time.unknown_runs(), 1);
}

Test(allocation_time, splits_measured_time_as_it_splits_allocated_time) {
  Usage usage;
  usage.cluster = "lab";
  usage.jobid = 1;
  usage.gpu = {"n1", 0};
  usage.start = 100;
  usage.end = 200;
  usage.sampled_seconds = 100;
  usage.idle_seconds = 50;
  usage.timeline_step = 50;
  usage.util_timeline = {0, 90};
  UsageIndex index;
  index.add(usage);
  const Run run = make_run(1, 100, 200, "n1:0-1");
  AllocationTime time({}, {{}, {110, 160, 300}});
  time.add(run);
  time.add_usage(run, index, {0, 130});
  time.add_usage(run, index, {130, 300});
  require_equal(seconds_of(time, &GpuTime::used_seconds), {{"||||0", 10}, {"||||1", 40}});
  require_equal(seconds_of(time, &GpuTime::unused_seconds), {{"||||0", 40}, {"||||1", 0}});
}

}  // namespace gpuidx::test
