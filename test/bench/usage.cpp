// Questions about a week of 500 nodes with collectors, each against one pass over that week.
//
//   bench-usage [directory] [server] [long] [million] [steps]   (default: all)

#include <random>

#include "bench/busy_cluster.h"
#include "bench/cost.h"
#include "record/step.h"
#include "record/usage.h"
#include "support/cluster.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

constexpr int kNodes = 500;
constexpr Time kWeekEnd = kMarchFirst + 21 * kDay;
constexpr const char* kWeek = " -S 2026-03-15 -E 2026-03-22";
constexpr uint32_t kJobsOfANode = 10000;

std::unique_ptr<Writer> writer_for(const std::string& location, const std::string& node = "") {
  StoreOptions options;
  options.node = node;
  options.location = location;
  options.timeout_seconds = 600;
  return open_writer(options);
}

// Hour by hour, from a second after the run's start until a second after its end.
void add_usage(const Run& run, std::vector<Record>& records) {
  for (const Gpu& gpu : distinct_gpus(run.holds())) {
    for (Time from = run.start + 1; from < run.end; from += kHour) {
      Usage usage{"lab",
                  run.jobid,
                  run.username,
                  gpu,
                  "GPU-5f1c2e9a-07b3-4c11-9d62-3a8e41f0b7c5",
                  from,
                  std::min(from + kHour, run.end + 1)};
      usage.sampled_seconds = usage.end - from;
      usage.timeline_step = kMinute;
      usage.util_timeline.assign((usage.end - from + kMinute - 1) / kMinute, 80);
      usage.util_timeline[0] = 0;
      usage.vitals_timeline.assign(usage.util_timeline.size(), {45, 300, 1410});
      usage.idle_seconds = 60;
      usage.util_mean = 80 * (1 - 60.0 / static_cast<double>(usage.end - from));
      usage.util_max = 100;
      usage.mem_max_bytes = int64_t{31} << 30;
      usage.mem_total_bytes = int64_t{80} << 30;
      usage.energy_joules = 300.5 * static_cast<double>(usage.end - from);
      records.push_back(to_record(usage));
    }
  }
}

// Each node is always full, with jobs of 1, 2, 4 or 8 GPUs and of 1 to 11 hours. It has a writer of
// its own. The last week is the same however many there are.
void load_weeks(const std::string& location, int weeks) {
  const auto controller = writer_for(location);
  for (int node = 0; node < kNodes; ++node) {
    std::mt19937 random(node);
    const auto collector = writer_for(location, fmt::format("n{}", node));
    std::vector<Record> runs;
    std::vector<Record> usage;
    uint32_t job = node * kJobsOfANode;
    for (Time end = kWeekEnd; end > kWeekEnd - weeks * 7 * kDay;) {
      const Time start = end - Time(1 + random() % 11) * kHour;
      for (int width = 1 << random() % 4, first = 0; first < 8; first += width) {
        Run run = make_run(++job, start, end - 5,
                           fmt::format("n{}:{}-{}", node, first, first + width - 1));
        run.username = fmt::format("user{}", random() % 200);
        add_usage(run, usage);
        add_stock_fields(run);
        runs.push_back(to_record(std::move(run)));
      }
      end = start;
    }
    store_batch(*controller, runs);
    store_batch(*collector, usage);
  }
}

Cost cost_of_command(const std::string& store, const std::string& arguments, int rounds = 5) {
  std::vector<Cost> costs;
  for (int round = 0; round < rounds; ++round) {
    if (store[0] != '/')
      output_of("curl -sSf -XPOST " + shell_quote(opensearch_url() + "/_cache/clear?request=true"));
    const std::string line = fmt::format("TZ=UTC exec {} --store {} {} >/dev/null",
                                         stage_path("bin/gpuidx"), store, arguments);
    costs.push_back(cost_of(arguments, [&] { execlp("sh", "sh", "-c", line.c_str(), nullptr); }));
  }
  std::sort(costs.begin(), costs.end(), [](auto& a, auto& b) { return a.wall < b.wall; });
  return costs[rounds / 2];
}

// A server's are those of its primary shards.
double bytes_of_store(const std::string& store) {
  if (store[0] == '/') return std::stod(output_of("du -sb " + store));
  output_of(fmt::format("curl -sSf -XPOST {}/_flush", opensearch_url()));
  return std::stod(output_of(fmt::format(
      "curl -sSf {}/_stats/store | jq ._all.primaries.store.size_in_bytes", opensearch_url())));
}

void measure(const Scratch& scratch, const std::string& store, int weeks) {
  cost_of("loading", [&] { load_weeks(store, weeks); });
  if (store[0] != '/') refresh_opensearch();
  setenv("RATES", scratch.write("rates", "a100=2.50\n").c_str(), 1);
  const Cost pass = cost_of_command(store, std::string("export") + kWeek, 3);
  fmt::print("\n{} week(s) in {}; a pass over one takes {:.1f} s\n", weeks,
             store[0] == '/' ? "a directory" : "a search server", pass.wall);
  fmt::print("{:.2f} GB on disk\n", bytes_of_store(store) / 1e9);
  Strings questions{fmt::format("job {}", 250 * kJobsOfANode + 9),
                    fmt::format("report -j {}", 250 * kJobsOfANode + 9),
                    std::string("usage --gpu n250:2") + kWeek,
                    std::string("report --by user") + kWeek,
                    std::string("report --by user --json") + kWeek,
                    std::string("report --by user --rates $RATES") + kWeek,
                    std::string("idle --by user") + kWeek};
  if (weeks > 1)
    questions.insert(questions.end(),
                     {"report --by user -S 2025-01-01", "idle --by user -S 2025-01-01"});
  for (const std::string& question : questions) {
    const Cost cost = cost_of_command(store, question, 7);
    fmt::print("{:<64}{:>8.3f} s{:>7.3f} passes{:>6.0f} MB\n", question, cost.wall,
               cost.wall / pass.wall, cost.megabytes);
  }
}

// A hundred steps for each job, of which one in a thousand fails.
void measure_steps(const std::string& store) {
  cost_of("loading", [&] {
    const auto writer = writer_for(store);
    for (uint32_t job = 1; job <= 17000; ++job) {
      const Gpu gpu{fmt::format("n{}", job % kNodes), job / kNodes % 8};
      const Time start = kMarchFirst + job * kMinute;
      std::vector<Record> records = {
          to_record(make_run(job, start, start + 100 * kMinute, gpu.label()))};
      for (int i = 0; i < 100; ++i) {
        Step step;
        std::tie(step.cluster, step.jobid, step.node) = std::tuple("lab", job, gpu.node);
        step.step_id = std::to_string(i);
        step.start = start + i * kMinute;
        step.end = step.start + kMinute;
        step.gpus = {gpu.index};
        if (job % 10 == 0 && i == 50) {
          step.exit_code = "1:0";
          step.failed_at = step.end * 1000;
        }
        records.push_back(to_record(step));
      }
      store_batch(*writer, records);
    }
  });
  fmt::print("\n1.7 million steps in a directory, of which 1,700 failed\n");
  for (const char* question : {"jobs --steps -s F", "common --steps -s F", "common --steps"}) {
    const Cost cost = cost_of_command(store, question + std::string(" -S 2026-03"), 1);
    fmt::print("{:<50}{:>8.3f} s{:>20.0f} MB\n", question, cost.wall, cost.megabytes);
  }
}

void measure_million(const std::string& store) {
  cost_of("loading", [&] {
    const auto writer = writer_for(store);
    std::vector<Record> batch;
    simulate_busy_cluster(1000000, [&](const Run& run) {
      batch.push_back(to_record(run));
      if (batch.size() == 1000) store_batch(*writer, std::exchange(batch, {}));
    });
  });
  fmt::print("\na million runs in a directory\n");
  for (const char* question : {"idle --by user -S 2020-01-01", "jobs -P -S 2020-01-01"}) {
    const Cost cost = cost_of_command(store, question, 1);
    fmt::print("{:<50}{:>8.3f} s{:>20.0f} MB\n", question, cost.wall, cost.megabytes);
  }
}

}  // namespace
}  // namespace gpuidx::test

int main(int argc, char** argv) {
  using namespace gpuidx::test;
  const gpuidx::Strings wanted(argv + 1, argv + argc);
  const auto is_wanted = [&](const char* part) {
    return wanted.empty() || gpuidx::contains(wanted, part);
  };
  setlinebuf(stdout);
  try {
    const Scratch scratch;
    if (is_wanted("directory")) measure(scratch, Scratch().path("store"), 1);
    if (is_wanted("long")) measure(scratch, Scratch().path("store"), 10);
    if (is_wanted("million")) measure_million(Scratch().path("store"));
    if (is_wanted("steps")) measure_steps(Scratch().path("store"));
    if (is_wanted("server")) measure(scratch, new_index_url(), 1);
  } catch (const std::exception& error) {
    fmt::print(stderr, "bench-usage: {}\n", error.what());
    return 1;
  }
}
