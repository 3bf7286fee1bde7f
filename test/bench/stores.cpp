// Times the staged gpuidx on simulated histories, and checks each answer against the simulation.
//
//   bench-stores [DIRECTORY-RUNS [SERVER-RUNS [LARGE-DIRECTORY-RUNS [KEEP]]]]
//
// The defaults are 1000000, 100000 and 0; a store of 0 runs is left out. A million runs take about
// 1.2 GB of disk. With KEEP, a directory, the stores stay there and on the server for the next
// call.

#include <fcntl.h>
#include <unistd.h>

#include <cmath>

#include "base/error.h"
#include "base/file.h"
#include "bench/busy_cluster.h"
#include "bench/cost.h"
#include "store/writer.h"
#include "support/runs.h"
#include "support/shell.h"

namespace gpuidx::test {
namespace {

constexpr int kRepeats = 5;
constexpr size_t kBatchSize = 1000;
constexpr Window kLastYear{kBusyEnd - kBusyYear, kBusyEnd};
constexpr Window kOneDay{kBusyEnd - 50 * kDay, kBusyEnd - 49 * kDay};

struct Question {
  std::string name;
  Strings arguments;
  // A run's part of the answer: of its gpu_seconds for a report, and of its rows otherwise.
  std::function<double(const Run&)> part_of_answer;
  double expected = 0;
};

Question report(const std::string& name, const std::string& by, Window window) {
  return {name,
          {"report", "-o", "Allocated", "--by", by, "-S", format_utc(window.from), "-E",
           format_utc(window.to)},
          [window](const Run& run) {
            return gpu_weight(run.holds()) *
                   static_cast<double>(window.overlap(run.start, run.end));
          }};
}

std::vector<Question> questions_about(uint64_t runs) {
  const uint32_t job = runs * 3 / 4;
  const auto is_the_job = [job](const Run& run) {
    return run.jobid == job || run.array_job_id == job;
  };
  const auto held_the_gpu = [](const Run& run) {
    return kLastYear.touches(run.start, run.end) &&
           contains(distinct_gpus(run.holds()), Gpu{"gpu017", 2});
  };
  std::vector<Question> questions{
      {"one job", {"jobs", "-j", std::to_string(job)}, is_the_job},
      {"one GPU, a year",
       {"jobs", "--gpu", "gpu017:2", "-S", format_utc(kLastYear.from), "-E", format_utc(kBusyEnd)},
       held_the_gpu},
      report("a day by user,type", "user,type", kOneDay),
      report("a year by user,type", "user,type", kLastYear),
      report("a year by account,month", "account,month", kLastYear),
      report("a year by day", "day", kLastYear),
      report("a year by gpu", "gpu", kLastYear),
      report("everything by user,type", "user,type", {kDay, kBusyEnd + 7 * kDay}),
  };
  simulate_busy_cluster(runs, [&](const Run& run) {
    for (Question& question : questions) question.expected += question.part_of_answer(run);
  });
  return questions;
}

void load(const std::string& location, uint64_t runs) {
  StoreOptions options;
  options.location = location;
  options.timeout_seconds = 600;
  const auto writer = open_writer(options);
  std::vector<Record> batch;
  const auto flush = [&] {
    store_batch(*writer, batch);
    batch.clear();
  };
  simulate_busy_cluster(runs, [&](Run run) {
    add_stock_fields(run);
    batch.push_back(to_record(std::move(run)));
    if (batch.size() == kBatchSize) flush();
  });
  flush();
  writer->make_searchable();
}

void execute(const std::string& location, Strings words, const Scratch& scratch) {
  words.insert(words.begin(), stage_path("bin/gpuidx"));
  words.insert(words.end(), {"--json", "--store", location});
  std::vector<char*> arguments(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  dup2(File(scratch.path("answer"), O_WRONLY | O_CREAT | O_TRUNC).descriptor(), STDOUT_FILENO);
  dup2(File(scratch.path("warnings"), O_WRONLY | O_CREAT | O_TRUNC).descriptor(), STDERR_FILENO);
  setenv("TZ", "UTC", 1);
  execv(arguments[0], arguments.data());
  fail_errno("run", words[0]);
}

void check_answer(const Question& question, const Scratch& scratch) {
  const json::Document rows = json::parse(read_file(scratch.path("answer")).value_or(""));
  const bool is_report = question.arguments[0] == "report";
  double answer = 0;
  for (const json::Value& row : rows.GetArray()) {
    answer += is_report ? json::number(row, "gpu_seconds").value_or(0) : 1;
  }
  // Thirds of a GPU are rounded in each row.
  if (std::abs(answer - question.expected) > (is_report ? 1 + rows.Size() * 0.001 : 0)) {
    fail("{} gave {}, not {}", question.name, answer, question.expected);
  }
}

// Otherwise a repeated question would be answered from the server's cache.
void clear_request_cache() {
  output_of("curl -sSf -XPOST " + shell_quote(opensearch_url() + "/_cache/clear?request=true"));
}

// Returns each question's median time. Ratios are to `base`, if there is one.
std::vector<double> measure(const std::string& location, uint64_t runs, const std::string& marker,
                            const std::vector<double>& base) {
  const bool is_directory = location[0] == '/' || location[0] == '.';
  fmt::print("\n{} runs in {}\n", runs, is_directory ? "a directory" : "OpenSearch");
  if (!read_file(marker)) {
    const Cost cost = cost_of("loading", [&] { load(location, runs); });
    fmt::print("loaded in {:.0f} s ({:.0f} s of our CPU, {:.0f} MB)\n", cost.wall, cost.cpu,
               cost.megabytes);
    replace_file(marker, "");
  }
  fmt::print("{:<26}{:>8}{:>8}{:>6}{:>8}\n", "", "wall s", "CPU s", "MB", "ratio");
  const Scratch scratch;
  std::vector<double> medians;
  for (const Question& question : questions_about(runs)) {
    std::vector<Cost> costs;
    for (int i = 0; i < kRepeats; ++i) {
      if (!is_directory) clear_request_cache();
      costs.push_back(
          cost_of(question.name, [&] { execute(location, question.arguments, scratch); }));
    }
    cost_of("checking", [&] { check_answer(question, scratch); });
    std::sort(costs.begin(), costs.end(), [](auto& a, auto& b) { return a.wall < b.wall; });
    const Cost& median = costs[kRepeats / 2];
    fmt::print("{:<26}{:>8.3f}{:>8.3f}{:>6.0f}{:>8}\n", question.name, median.wall, median.cpu,
               median.megabytes,
               base.empty() ? "" : fmt::format("{:.1f}", median.wall / base[medians.size()]));
    medians.push_back(median.wall);
  }
  return medians;
}

void benchmark(const Strings& arguments) {
  const auto size = [&](size_t position, uint32_t fallback) {
    const auto runs = position < arguments.size() ? to_uint32(arguments[position]) : fallback;
    if (!runs) fail("'{}' is not a number of runs", arguments[position]);
    return *runs;
  };
  const uint32_t sizes[] = {size(0, 1000000), size(1, 100000), size(2, 0)};
  const Scratch scratch;
  const bool keeps = arguments.size() > 3;
  const std::string home = keeps ? arguments[3] : scratch.path();
  make_directories(home);
  std::vector<double> base;
  for (size_t i = 0; i < std::size(sizes); ++i) {
    if (sizes[i] == 0) continue;
    const bool on_server = i == 1;
    const std::string name = fmt::format("bench-{}-{}", on_server ? "server" : "files", sizes[i]);
    const std::string location = (on_server ? opensearch_url() : home) + "/" + name;
    const auto medians = measure(location, sizes[i], fmt::format("{}/{}.loaded", home, name), base);
    if (i == 0) base = medians;
    if (on_server && !keeps) {
      // Without waiting: OpenSearch adds headers for each batch, until curl refuses the answer.
      output_of(fmt::format(
          "curl -sSf -XDELETE {} && curl -sSf -XPOST {}", shell_quote(location),
          shell_quote(
              opensearch_url() +
              "/gpuidx-*/_delete_by_query?wait_for_completion=false&q=job_index.keyword:" + name)));
    }
  }
}

}  // namespace
}  // namespace gpuidx::test

int main(int argc, char** argv) {
  try {
    gpuidx::test::benchmark({argv + 1, argv + argc});
    return 0;
  } catch (const gpuidx::Error& error) {
    fmt::print(stderr, "bench-stores: {}\n", error.what());
    return 1;
  }
}
