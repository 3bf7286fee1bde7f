#pragma once

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "analysis/suspects/logistic.h"
#include "analysis/suspects/topology.h"

namespace gpuidx::suspects {

// Chances are sorted into these bands wherever they are compared with what happened.
constexpr size_t kBands = 8;
size_t band_of(float chance);

struct Chance {
  float learned = 0;  // from the regression
  float repeat = 0;   // a lower bound, where the same experiment has just failed on this unit
};

// The chance that a run fails on a healthy unit. It is learned from the history itself, from how
// like runs fared elsewhere and earlier on the same unit. Later runs on the unit are never used,
// which is what allows the chances of a unit's runs to be multiplied. Each thread needs a copy of
// its own.
class Expectation {
 public:
  explicit Expectation(const Topology& topology);

  // One for each failure of the unit, in the order of its trials.
  std::vector<Chance> of_failures(const Unit& unit);

  // The failures to be expected of trials[first] up to trials[last], from runs elsewhere alone.
  double expected_failures(const Unit& unit, size_t first, size_t last);

 private:
  enum Likeness { kPool, kShape, kUser, kUserPool, kStem, kName, kBatch, kLikenesses };

  struct Count {
    int runs = 0;
    int failures = 0;
  };

  // A user's runs on one unit that follow each other closely: an array, or resubmissions.
  struct Burst {
    bool last_passed = false;
    int streak = 0;  // failures since the last pass
    Time end = 0;
    uint32_t batch = 0;
  };

  // What the inner loops need of a trial, packed so that its neighbours share its cache lines.
  struct Brief {
    uint32_t minute;  // of its start
    uint16_t kind;    // a hash of its name's stem and its size
    bool failed;
    bool is_known;
  };

  using Groups = std::array<uint32_t, kLikenesses>;
  using Step = std::function<void(size_t position, uint32_t trial, const Burst& burst)>;

  void group_trials();
  void learn();
  void tally(uint32_t trial, int sign);
  // With `remembers`, each trial is known to those after it.
  void walk(const Unit& unit, bool remembers, const Step& step);
  Features features_of(uint32_t trial, const Burst& burst) const;
  void add_neighbours(uint32_t trial, float usual, float* features) const;
  float chance_of(uint32_t trial, const Burst& burst) const;
  float repeat_bound(uint32_t trial, const Burst& burst) const;

  const Topology& topology_;
  const std::vector<Trial>& trials_;
  std::shared_ptr<Groups[]> groups_;  // by trial; copies share them
  std::vector<Count> counts_;         // by group, of the known trials
  Count total_;
  std::vector<Brief> briefs_;            // by trial
  std::vector<uint32_t> first_of_user_;  // with one more, for the end
  std::vector<Burst> bursts_;            // by user
  Features weights_{};
  std::array<float, kBands> correction_{};
};

}  // namespace gpuidx::suspects
