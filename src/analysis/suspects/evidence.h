#pragma once

#include <array>
#include <vector>

#include "analysis/suspects/background.h"
#include "analysis/suspects/blame.h"
#include "analysis/suspects/patterns.h"
#include "analysis/suspects/scan.h"

namespace gpuidx::suspects {

struct Score {
  double evidence = 0;  // over all patterns
  Pattern pattern;      // the best supported
};

// Failures that ended together on one unit are one event, such as a crash.
enum class Together { kOnce, kEach };

// What each unit's runs say against it.
class Evidence {
 public:
  Evidence(const Topology& topology, const Expectation& expectation);

  // One for each of the unit's trials, with those in `left_out` left out.
  Payoffs payoffs(uint32_t unit, const Pattern& pattern, const std::vector<bool>& left_out,
                  Together together = Together::kOnce) const;

  // The same by the runs' fates alone, without hints and alarms.
  Payoffs bare_payoffs(uint32_t unit, const Pattern& pattern, const std::vector<bool>& left_out,
                       Together together = Together::kOnce) const;

  // One for each of the unit's trials.
  std::vector<Clue> clues(uint32_t unit) const;

  Score score(uint32_t unit, const std::vector<bool>& left_out) const;

  const Patterns& patterns() const { return patterns_; }

 private:
  struct Failure {
    uint32_t position;
    Chance chance;
    uint8_t ending = 0;
    bool is_echo = false;  // of an earlier one that it ended together with
    std::array<float, kSymptoms> payoffs{};
    Clue clue = {};
  };

  struct Tape {
    std::vector<uint8_t> spans;
    std::vector<Failure> failures;
  };

  std::vector<float> predict_failures(const Expectation& expectation);
  void price_failures(const Unit& unit, const Background& background, const Blame& blame,
                      Tape& tape) const;
  void mark_echoes(const Unit& unit, Tape& tape) const;

  const Topology& topology_;
  std::vector<Tape> tapes_;     // by unit
  std::vector<float> chances_;  // by trial
  Patterns patterns_;
};

// A pass, or a failure that is left out, stays as it is.
inline float with_clue(float payoff, const Clue& clue) {
  return payoff > 1 ? payoff * clue.weight : payoff;
}

inline bool is_rare(const Pattern& pattern) { return pattern.symptom == kOneEnding; }

}  // namespace gpuidx::suspects
