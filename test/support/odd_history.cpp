#include "support/odd_history.h"

#include <fmt/core.h>
#include <utility>

#include "base/host_list.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

// Longer than dynamic mapping indexes.
const std::string kLongName(300, 'x');

const Strings kClusterNames{"lab", "lab", "lab", "big-lab"};
const Strings kUserNames{"ada", "Ada", "bo b", "eve"};
const Strings kAccountNames{"physics", "physics", "bio", "", "bio", "chem", "chem", kLongName};
const Strings kPartitionNames{"main", "main", "debug", "debug,main"};
const Strings kJobNames{"train", "2026-01-01", "a \"b\" é*", "train", kLongName};
const Strings kStateNames{"COMPLETED", "COMPLETED", "FAILED", "REQUEUED", "RESIZING"};
const Strings kNodeNames{"n1", "n2", "n3", "gpu-a-01", "big-gpu-a-01"};
const Strings kTypeNames{"a100", "h100", "1g.5gb", ""};

}  // namespace

NameSet OddHistory::sometimes(const Strings& names) {
  if (!one_in(7)) return {};
  return {pick(names), pick(names)};
}

// Half of them fall on a six-hour grid, so that runs and windows share edges.
Time OddHistory::moment() {
  return kMarchFirst + (one_in(2) ? below(280) * 6 * kHour : below(70 * kDay));
}

Window OddHistory::window() {
  if (one_in(5)) return {};
  const Time first = moment();
  const Time second = one_in(8) ? first : moment();
  return {std::min(first, second), std::max(first, second)};
}

void OddHistory::allocate(Run& run) {
  GpuAllocation& holds = run.gpu_alloc.emplace();
  Strings hosts;
  const uint32_t shape = below(40);
  const uint32_t first = below(kNodeNames.size());
  for (uint32_t i = 0, count = 1 + below(3); i < count; ++i) {
    hosts.push_back(kNodeNames[(first + i) % kNodeNames.size()]);
    if (shape < 4 || (i > 0 && one_in(4))) continue;  // a node without GPUs
    GpuHold& hold = holds.emplace_back();
    hold.node = hosts.back();
    hold.type = pick(kTypeNames);
    hold.indices = {below(2)};
    if (one_in(2)) hold.indices.push_back(2 + below(2));
    if (shape == 4 || (shape == 5 && i == 0)) {
      hold.count = 1 + std::exchange(hold.indices, {}).size();
    } else if (shape >= 35 || (shape == 6 && i == 0)) {
      hold.gres = one_in(2) ? "shard" : "mps";
      hold.indices.resize(1);
      hold.share = (1 + below(3)) / 3.0;
      hold.units = below(3);
    }
  }
  run.nodes = fold_hosts(hosts);
  for (int i = 0; shape == 0 && i < 60; ++i) run.nodes += fmt::format(",far{}x", i);
}

Run OddHistory::run(uint32_t jobid) {
  const Time start = moment();
  const Time lengths[] = {0,           6 * kHour,   below(kHour),
                          below(kDay), below(kDay), below(250 * kDay) / 5};
  Run run = make_run(jobid, start, start + lengths[below(std::size(lengths))], "");
  run.cluster = pick(kClusterNames);
  run.user_id = below(kUserNames.size());
  run.username = one_in(10) ? "" : kUserNames[*run.user_id];
  run.group_id = below(2);
  run.groupname = run.group_id == 0U ? "staff" : "guests";
  run.account = pick(kAccountNames);
  run.partition = pick(kPartitionNames);
  run.qos = one_in(2) ? "high" : "";
  run.job_name = pick(kJobNames);
  run.state = RunState(pick(kStateNames));
  run.submit = start - below(kDay);
  if (one_in(5)) {
    run.array_job_id = 1 + jobid / 10 * 10;
    run.array_task_id = jobid % 10;
  } else if (one_in(5)) {
    run.het_job_id = 1 + jobid / 4 * 4;
    run.het_job_offset = jobid % 4;
  }
  if (one_in(9)) run.reservation_name = "course";
  if (one_in(9)) run.failed_node = "n2";
  if (one_in(9)) run.incomplete = "odd";
  run.carried = {{"work_dir", R"("/home")"}};
  allocate(run);
  run.run_id = make_run_id(run);
  return one_in(8) ? imported_copy(run) : run;
}

Run OddHistory::imported_copy(Run run) {
  const std::string nodes = run.nodes;
  run.source = "sacct";
  run.username = pick(kUserNames);
  if (run.state != State::kResizing) run.end += below(3 * kDay);
  run.gpu_alloc = allocation_from_tres(
      pick({"cpu=1", "gres/gpu=2", "gres/gpu=5,gres/gpu:a100=1,gres/gpu:h100=3"}));
  if (one_in(4)) allocate(run);  // some imports have indices
  run.nodes = nodes;
  return run;
}

Record OddHistory::usage(uint32_t number) {
  const Time start = moment();
  RecordBuilder out(Kind::kUsage, pick(kClusterNames), std::to_string(number), start);
  out.time_if("@end", start + (one_in(10) ? below(40 * kDay) : below(kDay)));
  out.integer("jobid", 1 + below(5)).text("node", pick(kNodeNames)).integer("gpu_index", 0);
  if (one_in(2)) out.raw("xids", one_in(2) ? "[]" : "[79]");
  return out.finish_record();
}

RunFilter OddHistory::filter(const std::vector<Run>& runs) {
  RunFilter filter;
  filter.window = window();
  filter.clusters = sometimes(kClusterNames);
  filter.users = sometimes({"ada", "bo b", "3", "03"});
  if (one_in(2)) filter.groups = sometimes({"staff", "1", "nobody"});
  filter.accounts = sometimes({"physics", "bio", "bio", "chem", kLongName});
  filter.partitions = sometimes({"main", "debug", "other"});
  if (one_in(2)) filter.qos = sometimes({"high"});
  filter.job_names = sometimes(kJobNames);
  filter.states = sometimes(kStateNames);
  filter.nodes = sometimes({"n1", "n2", "gpu-a-01", "far7x"});
  filter.gpu_types = sometimes({"a100", "h100", "1g.5gb"});
  for (const std::string& node : sometimes(kNodeNames)) filter.gpus.insert({node, below(4)});
  const uint32_t by_id = below(12);
  for (int i = 0; i < 20; ++i) {
    const Run& run = runs[below(runs.size())];
    if (by_id == 0) filter.jobs.push_back(parse_job_selector(job_label(run)));
    const uint32_t leader = run.array_job_id.value_or(run.het_job_id);
    if (by_id == 1 && leader != 0) filter.jobs.push_back({leader, {}, {}});
    if (by_id == 2) filter.run_ids.insert(run.run_id);
    if (by_id >= 10) filter.except_run_ids.insert(run.run_id);
  }
  return filter;
}

Grouping OddHistory::grouping(const Window& window) {
  Grouping grouping;
  for (uint32_t count = below(4); count > 0; --count) {
    // The stores do not sum by group, wckey or parent.
    grouping.by.insert(static_cast<Dimension>(below(static_cast<int>(Dimension::kGpu) + 1)));
  }
  if (grouping.by.count(Dimension::kGpu) != 0) grouping.by.insert(Dimension::kNode);
  if (grouping.by.count(Dimension::kNode) != 0) grouping.by.insert(Dimension::kCluster);
  std::set<Time> edges{window.from, std::max(window.to, window.from + 1)};
  for (uint32_t count = below(5) == 0 ? 100 : below(4); count > 0; --count) edges.insert(moment());
  grouping.edges.assign(edges.begin(), edges.end());
  return grouping;
}

RecordFilter OddHistory::record_filter() {
  RecordFilter filter;
  filter.window = window();
  filter.clusters = sometimes(kClusterNames);
  if (one_in(3)) filter.nodes = {pick(kNodeNames)};
  if (one_in(3)) filter.jobids = {1 + below(5), 99};
  if (one_in(3)) filter.having = "xids";
  return filter;
}

}  // namespace gpuidx::test
