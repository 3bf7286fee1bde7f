#include "bench/busy_cluster.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <map>
#include <random>

#include "base/host_list.h"
#include "base/json.h"

namespace gpuidx::test {
namespace {

constexpr uint32_t kNodes = 256;
constexpr uint32_t kGpusPerNode = 8;
constexpr uint32_t kUsers = 200;

const char* type_of(uint32_t node) { return node < 128 ? "a100" : node < 224 ? "h100" : "l40s"; }

class BusyCluster {
 public:
  Run start_run(uint32_t jobid, Time start) {
    if (tasks_left_ == 0) choose_job(jobid);
    --tasks_left_;
    Run run = job_;
    run.jobid = jobid;
    if (run.array_job_id) run.array_task_id = jobid - *run.array_job_id;
    run.start = start;
    run.submit = start - below(kHour);
    // The median is 40 minutes, and a few reach the limit of a week.
    run.end = start + std::min<Time>(7 * kDay, std::exp(7.8 + 1.6 * normal_(random_)));
    const uint32_t luck = below(100);
    run.state = luck < 70   ? State::kCompleted
                : luck < 88 ? State::kFailed
                : luck < 96 ? State::kCancelled
                            : State::kTimeout;
    run.exit_code = run.state == State::kFailed ? "1:0" : "0:0";
    place(run);
    run.run_id = make_run_id(run);
    return run;
  }

 private:
  uint32_t below(uint32_t limit) { return random_() % limit; }

  void choose_job(uint32_t jobid) {
    const uint32_t user = below(1 + below(kUsers));  // some are far busier than others
    job_ = {};
    job_.cluster = "busy";
    job_.username = fmt::format("user{:03}", user);
    job_.user_id = 2000 + user;
    job_.account = job_.groupname = fmt::format("lab{:02}", user % 30);
    job_.group_id = 3000 + user % 30;
    job_.job_name = fmt::format("train-{}", below(5000));
    job_.qos = below(5) == 0 ? "high" : "normal";
    job_.restart_cnt = 0;
    constexpr uint32_t kSizes[] = {0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 4, 4, 4, 8, 8, 8};
    gpus_ = below(50) == 0 ? 16 << below(4) : kSizes[below(std::size(kSizes))];
    is_shared_ = gpus_ == 1 && below(10) == 0;
    job_.partition = gpus_ == 0 ? "cpu" : "gpu";
    tasks_left_ = gpus_ <= 1 && below(100) == 0 ? 2 + below(60) : 1;
    if (tasks_left_ > 1) job_.array_job_id = jobid;
  }

  // The lowest free indices of the first nodes with room, from a random node on.
  void place(Run& run) {
    GpuAllocation& holds = run.gpu_alloc.emplace();
    const uint32_t per_node = std::min(gpus_, kGpusPerNode);
    const uint32_t first = below(kNodes);
    for (uint32_t step = 0; step < kNodes && holds.size() * per_node < gpus_; ++step) {
      const uint32_t node = (first + step) % kNodes;
      Indices free;
      for (uint32_t index = 0; index < kGpusPerNode && free.size() < per_node; ++index) {
        if (busy_until_[node][index] <= run.start) free.push_back(index);
      }
      if (free.size() < per_node) continue;
      for (const uint32_t index : free) busy_until_[node][index] = run.end;
      GpuHold& hold = holds.emplace_back();
      hold.node = fmt::format("gpu{:03}", node);
      hold.type = type_of(node);
      hold.indices = std::move(free);
      if (!is_shared_) continue;
      hold.gres = "shard";
      hold.units = 1 + below(2);
      hold.share = static_cast<double>(hold.units) / 3;
    }
    run.nodes = holds.empty() ? fmt::format("cpu{:03}", first) : fold_hosts(gpu_nodes(holds));
    run.total_nodes = std::max<size_t>(1, holds.size());
    run.total_cpus = 8 * std::max(1U, gpus_);
  }

  std::mt19937_64 random_{1};
  std::normal_distribution<double> normal_;
  std::array<std::array<Time, kGpusPerNode>, kNodes> busy_until_{};
  Run job_;
  uint32_t tasks_left_ = 0;
  uint32_t gpus_ = 0;
  bool is_shared_ = false;
};

}  // namespace

void simulate_busy_cluster(uint64_t runs, const std::function<void(const Run&)>& visit) {
  const Time length = kBusyYear * std::max(runs, kBusyRunsPerYear) / kBusyRunsPerYear;
  BusyCluster cluster;
  std::multimap<Time, Run> running;
  const auto finish_until = [&](Time time) {
    while (!running.empty() && running.begin()->first <= time) {
      visit(running.extract(running.begin()).mapped());
    }
  };
  for (uint64_t i = 0; i < runs; ++i) {
    const Time start = kBusyEnd - length + static_cast<Time>(length * i / runs);
    finish_until(start);
    Run run = cluster.start_run(i + 1, start);
    const Time end = run.end;
    running.emplace(end, std::move(run));
  }
  finish_until(kEndOfTime);
}

void add_stock_fields(Run& run) {
  const uint32_t cpus = run.total_cpus.value_or(1);
  const std::string tres = json::quote(fmt::format("cpu={0},mem={1}G,node={2},billing={0}", cpus,
                                                   cpus * 8, run.total_nodes.value_or(1)));
  const std::string directory = fmt::format("/home/{}/work", run.username);
  run.carried = {
      {"alloc_node", R"("login1")"},
      {"derived_ec", R"("0:0")"},
      {"@eligible", json::quote(format_utc(run.submit))},
      {"@queue_wait", std::to_string(run.start - run.submit)},
      {"work_dir", json::quote(directory)},
      {"std_in", R"("/dev/null")"},
      {"std_out", json::quote(directory + "/slurm-%j.out")},
      {"ntasks", "1"},
      {"ntasks_per_node", "0"},
      {"ntasks_per_tres", "0"},
      {"cpus_per_task", "8"},
      {"time_limit", "604800"},
      {"tres_req", tres},
      {"tres_alloc", tres},
  };
}

}  // namespace gpuidx::test
