// What spank_gpuidx.so adds to a step in a real slurmstepd, and how long health --local takes.

#include <chrono>

#include "base/error.h"
#include "base/file.h"
#include "support/cluster.h"

namespace gpuidx::test {
namespace {

constexpr int kSteps = 300;

double median_of(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values.at(values.size() / 2);
}

double median_milliseconds(int times, const std::function<void()>& action) {
  std::vector<double> spent;
  for (; times > 0; --times) {
    const auto start = std::chrono::steady_clock::now();
    action();
    spent.push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
            .count());
  }
  return median_of(spent);
}

int measure_steps() {
  const Cluster cluster;
  cluster.add_gpu_node("n1", 4);
  cluster.act("steps");
  const std::string ours = cluster.output_of("cat ../plugstack.conf");
  cluster.output_of(
      fmt::format("cc -O2 -shared -fPIC -o first.so {0} && cc -O2 -shared -fPIC -DLAST -o last.so "
                  "{0} $PWD/first.so",
                  source_path("test/bench/timed_step.c")));
  const auto stack = [&](const std::string& middle, const char* file) {
    replace_file(cluster.path("plugstack.conf"),
                 fmt::format("optional {0}/first.so\n{1}\noptional {0}/last.so {0}/{2}\n",
                             cluster.path("work"), middle, file),
                 0644);
  };
  stack(ours, "with");
  cluster.up();
  cluster.wait_until_delivered();
  output_of(fmt::format("{} {} n1", source_path("test/sandbox/collector"), cluster.path()));
  const std::string job = cluster.start_job("--gres=gpu:4");
  int turn = 0;
  const double whole = median_milliseconds(2 * kSteps, [&] {
    ++turn % 2 == 0 ? stack(ours, "with") : stack("", "without");
    cluster.output_of("srun --jobid " + job + " --gres=gpu:4 true");
  });
  const auto between = [&](const std::string& file) {
    std::vector<double> times;
    for (const std::string& line : lines_of(cluster.output_of("cat " + file)))
      times.push_back(std::stod(line) / 1e6);
    return median_of(times);
  };
  const double added = between("with") - between("without");
  wait_until("the steps are stored", [&] {
    return cluster.output_of("gpuidx jobs --steps --json | jq 'length >= 200'") == "true";
  });
  const double local = median_milliseconds(51, [&] {
    output_of(stage_path("bin/gpuidx health --local --jobs-dir ") + cluster.path("jobs"));
  });
  fmt::print(
      "the plugin      {:7.3f} ms a step, {:.4f} of the {:.1f} ms of `srun true` (target 1 ms)\n",
      added, added / whole, whole);
  fmt::print("health --local  {:7.3f} ms, with a shell's start (target 100 ms)\n", local);
  return added < 1 && local < 100 ? 0 : 1;
}

}  // namespace
}  // namespace gpuidx::test

int main() {
  try {
    return gpuidx::test::measure_steps();
  } catch (const std::exception& error) {
    fmt::print(stderr, "bench-steps: {}\n", error.what());
    return 1;
  }
}
