#pragma once

#include <array>
#include <string>
#include <vector>

#include "analysis/suspects/expectation.h"

namespace gpuidx::suspects {

// The ways in which a fault may show. Each sets the failures that show it against the passes, and
// leaves other failures out. kLate and kVeryLate also leave out passes that were too short.
enum Symptom { kAnyFailure, kAtOnce, kEarly, kLate, kVeryLate, kOneEnding, kSymptoms };

// How long a run lasted: within kAtOnce's limit, within kEarly's, up to kVeryLate's, or longer.
constexpr size_t kSpans = 4;
uint8_t span_of(const Trial& trial);

struct Pattern {
  Symptom symptom = kAnyFailure;
  uint8_t ending = 0;  // with kOneEnding
};

// Splits a run's chance of failing among the symptoms, by how the same user's runs usually fail.
class Patterns {
 public:
  // Rarer endings count as one.
  static constexpr size_t kEndings = 16;

  // `chances` has, by trial, the chance that each failure had.
  Patterns(const Topology& topology, const std::vector<float>& chances);

  std::array<float, kSymptoms> split(uint32_t failed_trial, float chance) const;

  uint8_t ending_of(const Trial& failure) const { return ending_rank_[failure.ending]; }
  size_t ending_count() const { return ending_names_.size(); }

  // As in "within 90 s"; empty for any failure.
  std::string describe(const Pattern& pattern) const;
  bool is_node_failure(const Pattern& pattern) const;

 private:
  using Shares = std::array<float, kSpans + kEndings>;

  struct Habit {
    Shares seen{};
    Shares expected{};
    std::array<float, kSpans> passes{};
  };

  void rank_endings();

  const Topology& topology_;
  const std::vector<float>& chances_;
  std::vector<uint8_t> ending_rank_;
  Strings ending_names_;
  std::array<Shares, kBands> usual_{};
  std::vector<Habit> pools_;
  std::vector<Habit> users_;
};

}  // namespace gpuidx::suspects
