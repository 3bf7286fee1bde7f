// bench-report [JOBS]: a month's report by user and type against sacct's dump of the same jobs,
// from each kind of store, and the speed of the sums alone. The aim is ten times sacct's speed; it
// fails if any sum differs.

#include <fcntl.h>

#include <chrono>
#include <map>
#include <random>

#include "analysis/allocation_time.h"
#include "base/error.h"
#include "base/file.h"
#include "support/accounting.h"
#include "support/cluster.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

constexpr Window kMarch{kMarchFirst, kMarchFirst + 31 * kDay};
constexpr int kUsers = 100;
constexpr size_t kBatch = 5000;

// In order of their ends, 3.4 GPUs each on average. Some stick out of the month at either end.
std::vector<Run> month_of_runs(uint32_t count) {
  constexpr const char* kShapes[] = {"n{0}:0", "n{0}:5", "n{0}:2,3", "n{0}:4-7",
                                     "n{0}:0-3,n{1}:0-4"};
  std::mt19937 random(7);
  std::vector<Run> runs;
  for (uint32_t i = 0; i < count; ++i) {
    const Time end = kMarch.from + 60 + Time{i} * (31 * kDay + kHour) / count;
    const int node = random() % 32 * 2;
    Run& run = runs.emplace_back(
        make_run(i + 1, end - 60 - random() % (2 * kHour), end,
                 fmt::format(fmt::runtime(kShapes[random() % 5]), node, node + 1)));
    run.username = fmt::format("user{}", random() % kUsers);
    run.account = "science";
    for (GpuHold& hold : *run.gpu_alloc) hold.type = node < 32 ? "a100" : "v100";
  }
  return runs;
}

template <typename Action>
double best_of_five(const Action& action) {
  double best = 1e9;
  for (int round = 0; round < 5; ++round) {
    const auto start = std::chrono::steady_clock::now();
    action();
    best = std::min(
        best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

// As lines of user|type|seconds, sorted.
Strings sum_dump(const std::string& dump) {
  std::map<std::string, Time> seconds;
  for (const std::string& line : lines_of(dump)) {
    const auto cells = split(line, '|');
    const GpuHold hold = allocation_from_tres(cells.at(3)).value().at(0);
    seconds[fmt::format("{}|{}|", cells[0], hold.type)] +=
        hold.count * kMarch.overlap(to_integer(cells[1]).value(), to_integer(cells[2]).value());
  }
  Strings lines;
  for (const auto& [name, sum] : seconds) lines.push_back(name + std::to_string(sum));
  return lines;
}

void time_the_sums(const std::vector<Run>& runs) {
  const std::pair<const char*, std::set<Dimension>> groupings[] = {
      {"user and type", {Dimension::kUser, Dimension::kType}}, {"GPU", {Dimension::kGpu}}};
  for (const auto& grouping : groupings) {
    const double seconds = best_of_five([&] {
      AllocationTime time({}, {grouping.second, {kMarch.from, kMarch.to}});
      for (size_t i = 0; i < 1000000; ++i) time.add(runs[i % runs.size()]);
    });
    fmt::print("summing a million runs in memory by {}: {:.3f} s\n", grouping.first, seconds);
  }
}

void compare_with_sacct(const std::vector<Run>& runs) {
  const Cluster cluster;
  cluster.add_gpu_node("n1", 1, "a100");
  cluster.set("AccountingStorageTRES", "gres/gpu,gres/gpu:a100,gres/gpu:v100");
  cluster.act("accounting");
  cluster.up();
  load_accounting(cluster, runs);
  const std::string window = fmt::format(" -S uts{} -E uts{}", kMarch.from, kMarch.to);
  const double sacct = best_of_five([&] {
    cluster.output_of("SLURM_TIME_FORMAT=%s sacct -aX -P -n -o User,Start,End,AllocTRES >dump" +
                      window);
  });
  const Strings expected = sum_dump(read_file(cluster.path("work/dump")).value());
  fmt::print("sacct -aX -P of {} jobs: {:.3f} s\n", runs.size(), sacct);

  for (const std::string& store : {cluster.path("store"), new_index_url()}) {
    for (size_t first = 0; first < runs.size(); first += kBatch) {
      store_runs(store,
                 {runs.begin() + first, runs.begin() + std::min(runs.size(), first + kBatch)});
    }
    Strings answer;
    // The server would otherwise answer the later rounds from its cache.
    const double seconds = best_of_five([&] {
      if (store[0] != '/') output_of("curl -sf -XPOST " + store + "/_cache/clear?request=true");
      answer = lines_of(cluster.output_of("gpuidx report -nP -t seconds --by user,type --store " +
                                          store + window));
    });
    std::sort(answer.begin(), answer.end());
    if (answer != expected) fail("the report from {} differs from the sum of sacct's dump", store);
    fmt::print("gpuidx report from {}: {:.3f} s, {:.1f} times as fast, the same {} sums\n",
               store[0] == '/' ? "a directory" : "OpenSearch", seconds, sacct / seconds,
               answer.size());
    if (store[0] == '/') continue;
    output_of(
        fmt::format("curl -sf -XDELETE {} && curl -sf -XPOST "
                    "'{}/gpuidx-gpus-*/_delete_by_query?q=job_index.keyword:%22{}%22'",
                    store, opensearch_url(), store.substr(store.rfind('/') + 1)));
  }
}

}  // namespace
}  // namespace gpuidx::test

int main(int argc, char** argv) {
  using namespace gpuidx;
  try {
    const uint32_t jobs = to_uint32(argc > 1 ? argv[1] : "100000").value_or(0);
    if (jobs == 0) fail("usage: bench-report [JOBS]");
    const std::vector<Run> runs = test::month_of_runs(jobs);
    test::time_the_sums(runs);
    test::compare_with_sacct(runs);
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "bench-report: {}\n", error.what());
    return 1;
  }
}
