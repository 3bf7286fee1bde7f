#include "analysis/suspects/patterns.h"

#include <algorithm>
#include <numeric>

namespace gpuidx::suspects {
namespace {

constexpr std::array<Time, kSpans - 1> kSpanLimits = {90, 10 * kMinute, 2 * kHour};

// In failures: how many it takes before a user's or a pool's own habit shows.
constexpr float kHabitStrength = 3;

template <typename Array>
float sum_of(const Array& values, size_t first, size_t last) {
  return std::accumulate(values.begin() + first, values.begin() + last, 0.F);
}

}  // namespace

uint8_t span_of(const Trial& trial) {
  return std::lower_bound(kSpanLimits.begin(), kSpanLimits.end(), trial.end - trial.start) -
         kSpanLimits.begin();
}

Patterns::Patterns(const Topology& topology, const std::vector<float>& chances)
    : topology_(topology),
      chances_(chances),
      pools_(topology.history.pools.texts().size()),
      users_(topology.history.users.texts().size()) {
  rank_endings();
  const std::vector<Trial>& trials = topology.history.trials;
  for (size_t i = 0; i < trials.size(); ++i) {
    if (topology.is_removed[i] || !trials[i].failed) continue;
    Shares& usual = usual_[band_of(chances[i])];
    ++usual[span_of(trials[i])];
    ++usual[kSpans + ending_of(trials[i])];
  }
  for (Shares& usual : usual_) {
    const float failures = sum_of(usual, 0, kSpans);
    for (float& share : usual) share = (share + 1) / (failures + 1);
  }
  for (size_t i = 0; i < trials.size(); ++i) {
    if (topology.is_removed[i]) continue;
    const Trial& trial = trials[i];
    for (Habit* habit : {&pools_[trial.pool], &users_[trial.user]}) {
      if (!trial.failed) {
        ++habit->passes[span_of(trial)];
        continue;
      }
      ++habit->seen[span_of(trial)];
      ++habit->seen[kSpans + ending_of(trial)];
      const Shares& usual = usual_[band_of(chances[i])];
      for (size_t kind = 0; kind < usual.size(); ++kind) habit->expected[kind] += usual[kind];
    }
  }
}

void Patterns::rank_endings() {
  const History& history = topology_.history;
  const Strings& names = history.endings.texts();
  std::vector<size_t> counts(names.size());
  for (const Trial& trial : history.trials) {
    if (trial.failed) ++counts[trial.ending];
  }
  std::vector<uint32_t> order(names.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) {
    return counts[a] != counts[b] ? counts[a] > counts[b] : names[a] < names[b];
  });
  ending_rank_.resize(names.size());
  for (size_t rank = 0; rank < order.size(); ++rank) {
    ending_rank_[order[rank]] = std::min(rank, kEndings - 1);
    if (rank < kEndings) ending_names_.push_back("as " + names[order[rank]]);
  }
  if (names.size() > kEndings) ending_names_.back() = "with rare exit codes";
}

std::array<float, kSymptoms> Patterns::split(uint32_t failed_trial, float chance) const {
  const Trial& trial = topology_.history.trials[failed_trial];
  const Shares& usual = usual_[band_of(chances_[failed_trial])];
  const Habit& pool = pools_[trial.pool];
  const Habit& user = users_[trial.user];
  // Only the symptoms that the trial shows are used, so it is among those seen.
  const auto share = [&](size_t first, size_t last) {
    const auto habit = [&](const Habit& of) {
      return (sum_of(of.seen, first, last) - 1 + kHabitStrength) /
             (sum_of(of.expected, first, last) + kHabitStrength);
    };
    return std::min(1.F, sum_of(usual, first, last) * habit(user) * std::max(1.F, habit(pool)));
  };
  const auto lasting = [&](size_t span) {
    return (sum_of(user.passes, span, kSpans) + 0.5F) / (sum_of(user.passes, 0, kSpans) + 1);
  };
  const auto among = [&](float of_failures, float of_passes) {
    return chance * of_failures / (chance * of_failures + (1 - chance) * of_passes);
  };
  const size_t ending = kSpans + ending_of(trial);
  return {chance,
          among(share(0, 1), 1),
          among(share(0, 2), 1),
          among(share(2, kSpans), lasting(2)),
          among(share(3, kSpans), lasting(3)),
          among(share(ending, ending + 1), 1)};
}

bool Patterns::is_node_failure(const Pattern& pattern) const {
  return starts_with(describe(pattern), "as NODE_FAIL");
}

std::string Patterns::describe(const Pattern& pattern) const {
  constexpr std::array<const char*, kOneEnding> kWords = {
      "", "within 90 seconds", "within 10 minutes", "after 10 minutes or more",
      "after 2 hours or more"};
  return pattern.symptom == kOneEnding ? ending_names_[pattern.ending] : kWords[pattern.symptom];
}

}  // namespace gpuidx::suspects
