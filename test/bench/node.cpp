// What gpuidx-node costs with eight busy stand-in cards, at its default settings.
//
//   bench-node [SECONDS]

#include <unistd.h>

#include <cstdio>

#include "base/error.h"
#include "base/file.h"
#include "node/tracker.h"
#include "support/cluster.h"

namespace gpuidx::test {
namespace {

constexpr int kCards = 8;
constexpr double kMostCpuPercent = 0.2;
constexpr double kMostMegabytes = 20;
constexpr size_t kMostRecordBytes = 1600;

// The longest record of an hour: full figures, a second of rest, and names of a usual length.
size_t bytes_per_gpu_hour() {
  Usage heading;
  heading.cluster = "production";
  heading.jobid = 12345678;
  heading.username = "a.lovelace";
  heading.gpu = {"gpu-r12-n034", 7};
  heading.gpu_uuid = "GPU-00000000-0000-0000-0000-000000000000";
  heading.start = now();
  node::UsageAccumulator stretch(heading);
  stretch.add(heading.start, heading.start + 1,
              {0, 70e9, 80e9, std::nullopt, 700, false, 100, 1980});
  stretch.add(heading.start, heading.start + kHour,
              {100, 70e9, 80e9, std::nullopt, 700, false, 100, 1980});
  return to_record(stretch.usage()).json.size();
}

double cpu_seconds(const std::string& pid) {
  clockid_t clock = 0;
  timespec used{};
  if (clock_getcpuclockid(std::stoi(pid), &clock) != 0 || clock_gettime(clock, &used) != 0) {
    fail("the collector has ended");
  }
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

int measure_node(unsigned seconds) {
  const Cluster cluster;
  cluster.set("JobCompLoc", new_index_url());
  cluster.add_gpu_node("n1", kCards);
  cluster.up();
  cluster.submit("");  // so that the job index exists
  make_directories(cluster.path("gpus/n1"));
  for (int minor = 0; minor < kCards; ++minor) {
    cluster.append("gpus/n1/cards", fmt::format("{0} GPU-{0}", minor));
    cluster.append(fmt::format("gpus/n1/load{}", minor), "90 8000 300");
  }
  output_of(
      fmt::format("{} {} n1 --refresh 60", source_path("test/sandbox/collector"), cluster.path()));
  for (int job = 0; job < kCards; ++job) cluster.submit("--gres=gpu:1", "sleep 1d");
  sleep(5);
  const std::string pid = output_of("cat " + cluster.path("pid/collector-n1"));
  const double before = cpu_seconds(pid);
  sleep(seconds);
  const double percent = 100 * (cpu_seconds(pid) - before) / seconds;
  const double megabytes =
      std::stod(output_of(fmt::format("awk '/VmHWM/ {{print $2}}' /proc/{}/status", pid))) * 1024 /
      1e6;
  const size_t bytes = bytes_per_gpu_hour();
  cluster.act("stop collector-n1");
  refresh_opensearch();
  const std::string measured =
      cluster.output_of("gpuidx usage --json | jq 'map(select(.util_max == 90)) | length'");
  if (measured != std::to_string(kCards)) fail("only {} cards were measured", measured);

  fmt::print("CPU     {:6.3f}% of a core over {} s (target {})\n", percent, seconds,
             kMostCpuPercent);
  fmt::print("memory  {:6.1f} MB resident at most (target {})\n", megabytes, kMostMegabytes);
  fmt::print("records {:6} bytes a GPU-hour (target {})\n", bytes, kMostRecordBytes);
  return percent < kMostCpuPercent && megabytes < kMostMegabytes && bytes < kMostRecordBytes ? 0
                                                                                             : 1;
}

}  // namespace
}  // namespace gpuidx::test

int main(int argc, char** argv) {
  try {
    const auto seconds = argc > 1 ? gpuidx::to_uint32(argv[1]) : 120;
    if (seconds.value_or(0) == 0) gpuidx::fail("usage: bench-node [SECONDS]");
    return gpuidx::test::measure_node(seconds.value_or(0));
  } catch (const std::exception& error) {
    fmt::print(stderr, "bench-node: {}\n", error.what());
    return 1;
  }
}
