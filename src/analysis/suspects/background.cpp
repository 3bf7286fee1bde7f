#include "analysis/suspects/background.h"

#include <algorithm>

#include "analysis/suspects/parallel.h"

namespace gpuidx::suspects {
namespace {

// A hidden Markov chain over the runs in the order of their ends. Its state is the share of runs
// that something common to the cluster kills.
constexpr size_t kLevelCount = 4;
using Levels = std::array<float, kLevelCount>;
constexpr Levels kKilled = {0, 0.15, 0.45, 0.95};
constexpr Levels kUsualLevels = {0.97, 0.01, 0.01, 0.01};
constexpr float kChangeOfLevel = 0.01;

// So that one node that eats jobs does not pass for the cluster.
constexpr size_t kRecentWitnesses = 6;
constexpr Time kWitnessPause = 10 * kMinute;

struct Ending {
  Time time;
  uint32_t trial;
  uint32_t node;
  float payoff;   // 1 / chance for a failure, 0 for a pass
  uint8_t folds;  // a bit for each that it ran on
};

// The chain is reversible, so this serves in both directions.
void advance(Levels& belief, float payoff) {
  float sum = 0;
  for (size_t i = 0; i < kLevelCount; ++i) sum += belief[i] *= 1 + kKilled[i] * (payoff - 1);
  const float scale = (1 - kChangeOfLevel) / sum;
  for (size_t i = 0; i < kLevelCount; ++i) {
    belief[i] = belief[i] * scale + kChangeOfLevel * kUsualLevels[i];
  }
}

std::vector<bool> choose_witnesses(const std::vector<Ending>& endings, size_t fold, size_t nodes) {
  std::vector<bool> is_witness(endings.size());
  std::vector<std::pair<size_t, Time>> last_heard(nodes);
  size_t heard = kRecentWitnesses;
  for (size_t i = 0; i < endings.size(); ++i) {
    if ((endings[i].folds >> fold & 1) != 0) continue;
    auto& [turn, time] = last_heard[endings[i].node];
    if (heard - turn < kRecentWitnesses && endings[i].time - time < kWitnessPause) continue;
    turn = ++heard;
    time = endings[i].time;
    is_witness[i] = true;
  }
  return is_witness;
}

void smooth(const std::vector<Ending>& endings, const std::vector<bool>& is_witness,
            std::vector<float>& killed) {
  std::vector<Levels> from_past;
  Levels belief = kUsualLevels;
  for (size_t i = 0; i < endings.size(); ++i) {
    if (is_witness[i]) {
      advance(belief, endings[i].payoff);
    } else if (endings[i].payoff > 0) {
      from_past.push_back(belief);
    }
  }
  belief = kUsualLevels;
  for (size_t i = endings.size(); i-- > 0;) {
    if (is_witness[i]) {
      advance(belief, endings[i].payoff);
    } else if (endings[i].payoff > 0) {
      float sum = 0;
      float weighted = 0;
      for (size_t level = 0; level < kLevelCount; ++level) {
        const float weight = from_past.back()[level] * belief[level] / kUsualLevels[level];
        sum += weight;
        weighted += weight * kKilled[level];
      }
      killed[endings[i].trial] = weighted / sum;
      from_past.pop_back();
    }
  }
}

}  // namespace

Background::Background(const Topology& topology, const std::vector<float>& chances) {
  const History& history = topology.history;
  std::vector<Ending> endings;
  endings.reserve(history.trials.size());
  for (uint32_t number = 0; number < history.trials.size(); ++number) {
    if (topology.is_removed[number]) continue;
    const Trial& trial = history.trials[number];
    Ending ending{trial.end, number, 0, trial.failed ? 1 / chances[number] : 0, 0};
    for (const Slot& slot : history.slots_of(trial)) {
      ending.node = topology.node_of(slot);
      ending.folds |= 1 << ending.node % kFolds;
    }
    endings.push_back(ending);
  }
  std::stable_sort(endings.begin(), endings.end(),
                   [](const Ending& a, const Ending& b) { return a.time < b.time; });
  in_parallel(kFolds, [&](size_t first, size_t last) {
    for (size_t fold = first; fold < last; ++fold) {
      killed_[fold].resize(history.trials.size());
      smooth(endings, choose_witnesses(endings, fold, topology.nodes.size()), killed_[fold]);
    }
  });
}

}  // namespace gpuidx::suspects
