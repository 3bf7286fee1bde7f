// Questions about the present of 4,000 GPUs, after 36 days of their history and after 360.
//
//   bench-health [directory] [server]   (default: both)

#include <random>

#include "bench/cost.h"
#include "record/card.h"
#include "record/census.h"
#include "record/health.h"
#include "support/cluster.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

constexpr int kFleetNodes = 500;
constexpr uint32_t kCardsOfANode = 8;

// An event every three days: mostly a program's Xid, else a slowdown, and seldom a real fault.
void add_card_history(const Gpu& gpu, Time from, std::mt19937& random,
                      std::vector<Record>& records) {
  const std::string uuid = "GPU-5f1c2e9a-07b3-4c11-9d62-" + gpu.id();
  for (Time time = from; time < now() - kDay; time += 183 * kDay) {
    records.push_back(to_record(Card{"lab", gpu, time, "node", uuid, "0000:1a:00.0", "/dev/nvidia0",
                                     gpu.id(), "692-2G506-0200-002", "92.00.19.00.10",
                                     std::to_string(time), "NVIDIA H100 80GB HBM3"}));
  }
  for (Time day = now() - 4 * kDay; day > from; day -= 3 * kDay) {
    HealthEvent event{"lab", gpu, uuid, day + Time(random() % (3 * kDay)), "xid", 31};
    const uint32_t sort = random() % 100;
    if (sort == 0) event.xid = 119;
    if (sort > 80) event = {"lab", gpu, uuid, event.time, "slowdown"};
    records.push_back(to_record(event));
    if (event.xid != 31U)
      records.push_back(to_record(
          HealthEvent{"lab", gpu, uuid, event.time + kHour, "recovered", {}, {}, event.event}));
  }
}

void load_fleet(const std::string& location, Time length) {
  StoreOptions options;
  options.location = location;
  options.timeout_seconds = 600;
  for (int number = 0; number < kFleetNodes; ++number) {
    std::mt19937 random(number);
    const std::string node = fmt::format("n{}", number);
    options.node = node;
    CollectorReport report{"lab", node, now(), kDay, now() - length};
    std::vector<Record> records;
    for (uint32_t index = 0; index < kCardsOfANode; ++index) {
      add_card_history({node, index}, now() - length, random, records);
      report.gpus.push_back({index, "GPU-5f1c2e9a-07b3-4c11-9d62-" + Gpu{node, index}.id()});
    }
    for (Time time = now() - kDay; time > now() - length; time -= 30 * kDay)
      records.push_back(to_record(Capacity{"lab", node, time, false, {{"h100", kCardsOfANode}}}));
    records.push_back(to_record(report));
    store_batch(*open_writer(options), records);
  }
}

const Strings kFleetQuestions = {"health --no-suspects", "who", "metrics --no-suspects",
                                 "watchdog --warn-after 1h", "card n250:2 --no-suspects"};

std::vector<Cost> measure_fleet(const std::string& store, Time length) {
  const Cluster cluster;
  cluster.set("JobCompLoc", store);
  cluster.add_gpu_node("n0", kCardsOfANode);
  cluster.up();
  cluster.wait_for_state(cluster.submit("--gres=gpu:1"), "COMPLETED");
  cost_of("loading", [&] { load_fleet(store, length); });
  if (store[0] != '/') refresh_opensearch();
  std::vector<Cost> medians;
  for (const std::string& question : kFleetQuestions) {
    const std::string line =
        fmt::format(". {}/env; exec gpuidx {} >/dev/null 2>&1", cluster.path(), question);
    std::vector<Cost> costs(7);
    for (Cost& cost : costs)
      cost = cost_of(question, [&] { execlp("bash", "bash", "-c", line.c_str(), nullptr); });
    std::sort(costs.begin(), costs.end(), [](auto& a, auto& b) { return a.wall < b.wall; });
    medians.push_back(costs[costs.size() / 2]);
  }
  return medians;
}

void compare_fleets(const char* title, const std::string& young, const std::string& old) {
  const std::vector<Cost> before = measure_fleet(young, 36 * kDay);
  const std::vector<Cost> after = measure_fleet(old, 360 * kDay);
  fmt::print("\n{}, after 360 days, and against 36\n", title);
  for (size_t i = 0; i < kFleetQuestions.size(); ++i) {
    fmt::print("{:<30}{:>7.3f} s{:>6.2f} times{:>6.0f} MB{:>6.2f} times\n", kFleetQuestions[i],
               after[i].wall, after[i].wall / before[i].wall, after[i].megabytes,
               after[i].megabytes / before[i].megabytes);
  }
}

}  // namespace
}  // namespace gpuidx::test

int main(int argc, char** argv) {
  using namespace gpuidx::test;
  const gpuidx::Strings wanted(argv + 1, argv + argc);
  try {
    if (wanted.empty() || gpuidx::contains(wanted, "directory"))
      compare_fleets("A directory", Scratch().path("store"), Scratch().path("store"));
    if (wanted.empty() || gpuidx::contains(wanted, "server"))
      compare_fleets("A search server", new_index_url(), new_index_url());
  } catch (const std::exception& error) {
    fmt::print(stderr, "bench-health: {}\n", error.what());
    return 1;
  }
}
