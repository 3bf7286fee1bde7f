#pragma once

#include <functional>
#include <vector>

#include "node/tracker.h"
#include "record/run.h"

// Runs whose cards do what a function says, with the usage records that the collector makes of
// that.
namespace gpuidx::test {

struct Load {
  uint32_t util = 0;
  uint32_t memory_util = 0;
  double watts = 70;
  uint32_t megahertz = 345;
  double gibibytes = 60;  // of 80
  bool answers = true;
};

// An H100, as in public reports.
constexpr Load kTraining{97, 55, 650, 1980};
constexpr Load kWaiting{100, 0, 125, 1980};  // for the others, in a collective
constexpr Load kResting{};
constexpr Load kMute{0, 0, 0, 0, 0, false};

// `elapsed` is since the run's start.
using LoadOf = std::function<Load(const Gpu& gpu, Time elapsed)>;

// A reading stands for `period` seconds. The records of a node start up to three seconds late.
inline std::vector<Usage> usage_of(const Run& run, const LoadOf& load_of, Time period = 15) {
  std::vector<Usage> records;
  for (const Gpu& gpu : distinct_gpus(run.holds())) {
    const Time first = run.start + static_cast<Time>(stable_hash(gpu.node) % 4);
    node::UsageAccumulator stretch(
        {run.cluster, run.jobid, run.username, gpu, "GPU-" + gpu.id(), first});
    for (Time from = first; from < run.end; from += period) {
      if (from - stretch.start() >= node::kMaxStretch) {
        records.push_back(stretch.usage());
        stretch = stretch.successor();
      }
      const Load load = load_of(gpu, from - first);
      const Time to = std::min(from + period, run.end);
      const auto bytes = static_cast<int64_t>(load.gibibytes * (1 << 30));
      if (load.answers) {
        stretch.add(from, to,
                    {load.util, bytes, int64_t{80} << 30, std::nullopt, load.watts, false,
                     load.memory_util, load.megahertz});
      } else {
        stretch.extend(to, "unreadable");
      }
    }
    records.push_back(stretch.usage());
  }
  return records;
}

}  // namespace gpuidx::test
