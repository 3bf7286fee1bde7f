#include "analysis/suspects/blame.h"

#include <algorithm>

namespace gpuidx::suspects {
namespace {

constexpr float kHintIsRight = 0.8;  // where a card killed the run
constexpr float kMostHintWeight = 20;
constexpr float kMostRankZero = 0.85;
constexpr float kHintsForAHabit = 5;

constexpr float kAlarmWeight = 50;
constexpr float kMostStakedOnAlarms = 0.15;

struct Share {
  float part = 0;
  float whole = 0;
};

// The share of the run's cards that one of its hints points at.
float hinted_share(const History& history, const Trial& trial) {
  float hinted = 0;
  for (const Slot& slot : history.slots_of(trial)) hinted += slot.hints;
  return hinted / trial.hints / trial.gpu_count;
}

}  // namespace

Blame::Blame(const Topology& topology) : topology_(topology) {
  const History& history = topology.history;
  std::vector<Share> habits(history.users.texts().size());
  std::vector<Share> alarms(topology.nodes.size());
  Share all_habits = {1, 2};
  Share all_alarms = {0, 1};
  for (size_t i = 0; i < history.trials.size(); ++i) {
    const Trial& trial = history.trials[i];
    if (!trial.failed || topology.is_removed[i]) continue;
    for (const Slot& slot : history.slots_of(trial)) {
      for (Share* share : {&alarms[topology.node_of(slot)], &all_alarms}) {
        *share = {share->part + slot.is_alarmed, share->whole + 1};
      }
    }
    if (trial.hints == 0) continue;
    const float by_chance = hinted_share(history, trial);
    for (Share* share : {&habits[trial.user], &all_habits}) {
      share->part += 1.F * trial.rank_zero_hints / trial.hints - by_chance;
      share->whole += 1 - by_chance;
    }
  }
  const float usual = all_habits.part / all_habits.whole;
  for (const Share& own : habits) {
    rank_zero_habit_.push_back(
        std::clamp((own.part + kHintsForAHabit * usual) / (own.whole + kHintsForAHabit), 0.F, 1.F));
  }
  for (const Share& own : alarms) {
    alarm_chance_.push_back((all_alarms.part - own.part) / (all_alarms.whole - own.whole));
  }
}

// The mean over the run's failed steps, so that together they are one trial.
float Blame::hint_weight(const Trial& trial, const Slot& slot, float share) const {
  const float habit = rank_zero_habit_[trial.user];
  const float on_rank_zero = habit + (1 - habit) * share;
  const float on_another = (1 - std::min(habit, kMostRankZero)) * share;
  const float surprise =
      slot.rank_zero_hints / on_rank_zero + (slot.hints - slot.rank_zero_hints) / on_another;
  return std::min(kMostHintWeight, 1 - kHintIsRight + kHintIsRight * surprise / trial.hints);
}

Clue Blame::on(const Unit& unit, uint32_t failed_trial) const {
  const History& history = topology_.history;
  const Trial& trial = history.trials[failed_trial];
  const float alarm_chance = alarm_chance_[topology_.node_under(unit, failed_trial)];
  const float stake = std::min(kMostStakedOnAlarms, kAlarmWeight * alarm_chance);
  if (trial.hints == 0 && !trial.is_alarmed) return {false, false, 1 - stake};
  const float share = trial.hints == 0 ? 1 : hinted_share(history, trial);
  const float alarm = stake < kMostStakedOnAlarms ? kAlarmWeight : stake / alarm_chance;
  // A bad node may show on any of its cards.
  Clue clue;
  Share weight;
  for (const Slot& slot : history.slots_of(trial)) {
    if (!topology_.is_in(unit, slot)) continue;
    clue.is_hinted_at |= trial.hints != 0 && 2 * slot.hints >= trial.hints;
    clue.is_alarmed |= slot.is_alarmed;
    ++weight.whole;
    weight.part += slot.is_alarmed    ? 1 - stake + alarm
                   : trial.is_alarmed ? 1 - kHintIsRight
                                      : (1 - stake) * hint_weight(trial, slot, share);
  }
  clue.weight = weight.part / weight.whole;
  // Whichever of its cards comes first, the node of a run on one node is as much to blame.
  if (!trial.is_alarmed && weight.whole == trial.gpu_count) clue.weight = 1 - stake;
  return clue;
}

}  // namespace gpuidx::suspects
