#include "analysis/suspects/evidence.h"

#include <algorithm>

#include "analysis/suspects/parallel.h"

namespace gpuidx::suspects {
namespace {

// No failure is taken to be more surprising than this, whatever the estimate says.
constexpr float kLeastChance = 0.01;
constexpr float kLeastChanceOfEnding = 0.002;
constexpr Time kSameEvent = kMinute;

// How the capital is divided; kOneEnding's share is divided again, among the endings.
constexpr std::array<double, kSymptoms> kSymptomShares = {0.45, 0.12, 0.1, 0.1, 0.08, 0.15};

// Fewer failures cannot be worth a bet, and a bet left out only lowers the evidence.
constexpr int kLeastAlike = 3;

bool concerns(Symptom symptom, uint8_t span) {
  return span >= (symptom == kLate ? 2 : symptom == kVeryLate ? 3 : 0);
}

bool shows(const Pattern& pattern, uint8_t span, uint8_t ending) {
  if (pattern.symptom == kOneEnding) return ending == pattern.ending;
  return span <= (pattern.symptom == kAtOnce ? 0 : pattern.symptom == kEarly ? 1 : kSpans);
}

}  // namespace

Evidence::Evidence(const Topology& topology, const Expectation& expectation)
    : topology_(topology),
      tapes_(topology.units.size()),
      chances_(predict_failures(expectation)),
      patterns_(topology, chances_) {
  const Background background(topology, chances_);
  const Blame blame(topology);
  in_parallel(tapes_.size(), [&](size_t first, size_t last) {
    for (size_t unit = first; unit < last; ++unit) {
      price_failures(topology.units[unit], background, blame, tapes_[unit]);
      mark_echoes(topology.units[unit], tapes_[unit]);
    }
  });
}

// Fills the tapes but for their payoffs, and returns one chance for each failed trial.
std::vector<float> Evidence::predict_failures(const Expectation& expectation) {
  const std::vector<Trial>& trials = topology_.history.trials;
  in_parallel(tapes_.size(), [&](size_t first, size_t last) {
    Expectation own = expectation;
    for (size_t number = first; number < last; ++number) {
      const Unit& unit = topology_.units[number];
      Tape& tape = tapes_[number];
      const std::vector<Chance> chances = own.of_failures(unit);
      tape.spans.reserve(unit.trials.size());
      tape.failures.reserve(chances.size());
      for (uint32_t position = 0; position < unit.trials.size(); ++position) {
        const Trial& trial = trials[unit.trials[position]];
        tape.spans.push_back(span_of(trial));
        if (trial.failed) tape.failures.push_back({position, chances[tape.failures.size()]});
      }
    }
  });
  std::vector<float> by_trial(trials.size());
  for (size_t number = 0; number < tapes_.size(); ++number) {
    const Unit& unit = topology_.units[number];
    if (unit.index) continue;
    for (const Failure& failure : tapes_[number].failures) {
      by_trial[unit.trials[failure.position]] = std::max(failure.chance.learned, kLeastChance);
    }
  }
  return by_trial;
}

void Evidence::price_failures(const Unit& unit, const Background& background, const Blame& blame,
                              Tape& tape) const {
  for (Failure& failure : tape.failures) {
    const uint32_t trial = unit.trials[failure.position];
    const float killed = background.at_end_of(trial, topology_.node_under(unit, trial));
    const auto chances = patterns_.split(trial, failure.chance.learned);
    failure.ending = patterns_.ending_of(topology_.history.trials[trial]);
    failure.clue = blame.on(unit, trial);
    // A broken experiment dies on the same rank each time.
    if (failure.chance.repeat > 0 && !failure.clue.is_alarmed) {
      failure.clue.weight = std::min(failure.clue.weight, 1 / failure.chance.repeat);
    }
    for (size_t symptom = 0; symptom < kSymptoms; ++symptom) {
      const float least = symptom == kOneEnding ? kLeastChanceOfEnding : kLeastChance;
      const float own = std::max({chances[symptom], failure.chance.repeat, least});
      failure.payoffs[symptom] = 1 / (own + (1 - own) * killed);
    }
  }
}

void Evidence::mark_echoes(const Unit& unit, Tape& tape) const {
  std::vector<std::pair<const Trial*, Failure*>> by_end;
  by_end.reserve(tape.failures.size());
  for (Failure& failure : tape.failures) {
    by_end.emplace_back(&topology_.history.trials[unit.trials[failure.position]], &failure);
  }
  std::stable_sort(by_end.begin(), by_end.end(),
                   [](const auto& a, const auto& b) { return a.first->end < b.first->end; });
  Time event = 0;
  for (const auto& [trial, failure] : by_end) {
    failure->is_echo = trial->start < event && trial->end <= event + kSameEvent;
    if (!failure->is_echo) event = trial->end;
  }
}

std::vector<Clue> Evidence::clues(uint32_t unit) const {
  std::vector<Clue> clues(tapes_[unit].spans.size());
  for (const Failure& failure : tapes_[unit].failures) clues[failure.position] = failure.clue;
  return clues;
}

Payoffs Evidence::payoffs(uint32_t unit, const Pattern& pattern, const std::vector<bool>& left_out,
                          Together together) const {
  Payoffs payoffs = bare_payoffs(unit, pattern, left_out, together);
  for (const Failure& failure : tapes_[unit].failures) {
    payoffs[failure.position] = with_clue(payoffs[failure.position], failure.clue);
  }
  return payoffs;
}

Payoffs Evidence::bare_payoffs(uint32_t unit, const Pattern& pattern,
                               const std::vector<bool>& left_out, Together together) const {
  const Tape& tape = tapes_[unit];
  const std::vector<uint32_t>& trials = topology_.units[unit].trials;
  Payoffs payoffs(trials.size());
  for (size_t i = 0; i < trials.size(); ++i) {
    payoffs[i] = static_cast<int>(!concerns(pattern.symptom, tape.spans[i])) | left_out[trials[i]];
  }
  for (const Failure& failure : tape.failures) {
    float& payoff = payoffs[failure.position];
    const bool counts = payoff == 0 && (together == Together::kEach || !failure.is_echo) &&
                        shows(pattern, tape.spans[failure.position], failure.ending);
    payoff = counts ? failure.payoffs[pattern.symptom] : 1;
  }
  return payoffs;
}

Score Evidence::score(uint32_t unit, const std::vector<bool>& left_out) const {
  std::vector<std::pair<Pattern, double>> bets;
  for (const Symptom symptom : {kAnyFailure, kAtOnce, kEarly, kLate, kVeryLate}) {
    bets.push_back({{symptom}, kSymptomShares[symptom]});
  }
  std::array<int, Patterns::kEndings> alike{};
  for (const Failure& failure : tapes_[unit].failures) {
    if (++alike[failure.ending] != kLeastAlike) continue;
    bets.push_back(
        {{kOneEnding, failure.ending}, kSymptomShares[kOneEnding] / patterns_.ending_count()});
  }
  Score score;
  double best = -HUGE_VAL;
  for (auto& [pattern, value] : bets) {
    value = std::log(value) +
            evidence_over_all_episodes(payoffs(unit, pattern, left_out), is_rare(pattern));
    if (value <= best) continue;
    best = value;
    score.pattern = pattern;
  }
  double sum = 0;
  for (const auto& bet : bets) sum += std::exp(bet.second - best);
  score.evidence = best + std::log(sum);
  return score;
}

}  // namespace gpuidx::suspects
