#include "analysis/suspects/fault_attribution.h"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace gpuidx::suspects {
namespace {

// In natural logarithms of odds.
constexpr double kNodeOverCard = 1.5;  // cards fail more often than nodes
constexpr double kSiblingsAreWell = 3;

}  // namespace

Lead FaultAttribution::open(uint32_t unit) const {
  Lead lead;
  lead.unit = unit;
  lead.node = topology_.units[unit].node;
  lead.score = evidence_.score(unit, explained_);
  const Pattern& pattern = lead.score.pattern;
  const Payoffs payoffs = evidence_.payoffs(unit, pattern, explained_);
  lead.episode = worst_episode(payoffs, is_rare(pattern));
  std::vector<Time> ends;
  for (size_t i = lead.episode.first; i < lead.episode.last; ++i) {
    if (payoffs[i] > 1) ends.push_back(topology_.trial_at(unit, i).end);
  }
  if (ends.empty()) return lead;
  const size_t middle = (lead.episode.first + lead.episode.last) / 2;
  lead.node = topology_.node_under(topology_.units[unit], topology_.units[unit].trials[middle]);
  std::sort(ends.begin(), ends.end());
  const size_t stragglers = (ends.size() + 5) / 15;
  lead.failing = {ends.front(), ends.back()};
  lead.middle = {ends[ends.size() / 4], ends[ends.size() - 1 - ends.size() / 4]};
  lead.core = {ends[stragglers], ends[ends.size() - 1 - stragglers]};
  return lead;
}

uint32_t FaultAttribution::whole_node_of(const Lead& lead) const {
  const Node& node = topology_.nodes[lead.node];
  return node.whole + (topology_.trial_at(lead.unit, lead.episode.first).start < node.repaired);
}

void FaultAttribution::place(Lead& lead) const {
  const Unit& unit = topology_.units[lead.unit];
  const Node& node = topology_.nodes[lead.node];
  if (node.gpu_count == 1) return;
  const uint32_t whole = whole_node_of(lead);
  const std::vector<uint32_t>& trials = topology_.units[whole].trials;
  const Payoffs all =
      evidence_.bare_payoffs(whole, lead.score.pattern, explained_, Together::kEach);
  std::map<uint32_t, float> at_the_time;
  for (size_t i = 0; i < trials.size(); ++i) {
    if (topology_.trial_at(whole, i).falls_in(lead.core)) at_the_time[trials[i]] = all[i];
  }
  const auto evidence_on = [&](uint32_t part) {
    const std::vector<uint32_t>& own = topology_.units[part].trials;
    const std::vector<Clue> clues = evidence_.clues(part);
    Payoffs payoffs;
    for (size_t i = 0; i < own.size(); ++i) {
      const auto found = at_the_time.find(own[i]);
      if (found != at_the_time.end()) payoffs.push_back(with_clue(found->second, clues[i]));
    }
    return evidence_throughout(payoffs, is_rare(lead.score.pattern));
  };
  const auto worst_card = [&] {
    std::pair<double, uint32_t> worst = {-HUGE_VAL, 0};
    for (const uint32_t card : node.cards) worst = std::max(worst, {evidence_on(card), card});
    return worst;
  };
  const double joint = evidence_on(whole);
  const auto [single, card] =
      unit.index ? std::pair(evidence_on(lead.unit), lead.unit) : worst_card();
  // Where every run took the whole node, clues must speak for one card to set it apart.
  const auto is_wide = [&](const auto& run) {
    return topology_.history.trials[run.first].gpu_count >= node.gpu_count;
  };
  const bool has_only_clues =
      single != joint && std::all_of(at_the_time.begin(), at_the_time.end(), is_wide);
  for (const uint32_t trial : topology_.units[card].trials) at_the_time.erase(trial);
  const double pair = single + worst_card().first - std::log(node.gpu_count - 1);
  const bool spares_siblings = joint < single - kSiblingsAreWell;
  const bool is_whole =
      (has_only_clues && at_the_time.empty()) ||
              evidence_.patterns().is_node_failure(lead.score.pattern)
          ? !spares_siblings
          : joint >= single + kNodeOverCard && (joint >= pair || node.gpu_count == 2);

  const uint32_t chosen = is_whole ? whole : card;
  if (chosen != lead.unit) move(lead, chosen, is_whole ? lead.score.evidence : -HUGE_VAL);
  // At the height of it, since an episode may span two outages and the quiet time between.
  lead.spares_siblings =
      lead.unit == card && spares_siblings &&
      topology_.passes(whole, lead.middle) >= topology_.passes(card, lead.middle) + 2;
}

void FaultAttribution::move(Lead& lead, uint32_t unit, double least_evidence) const {
  Lead moved = open(unit);
  if (moved.episode.last == 0 || !moved.failing.touches(lead.failing.from, lead.failing.to)) return;
  moved.score.evidence = std::max(moved.score.evidence, least_evidence);
  lead = std::move(moved);
}

std::vector<uint32_t> FaultAttribution::companions(const Lead& lead) const {
  const Unit& unit = topology_.units[lead.unit];
  std::map<uint32_t, size_t> shared;
  std::vector<uint32_t> touched;
  for (size_t i = lead.episode.first; i < lead.episode.last; ++i) {
    if (!topology_.trial_at(lead.unit, i).failed || explained_[unit.trials[i]]) continue;
    topology_.units_of(unit.trials[i], touched);
    for (const uint32_t other : touched) ++shared[other];
  }
  std::vector<uint32_t> result;
  for (const auto& [other, count] : shared) {
    const bool is_alike = topology_.units[other].index.has_value() == unit.index.has_value();
    if (other != lead.unit && is_alike && 2 * count > shared[lead.unit]) result.push_back(other);
  }
  return result;
}

double FaultAttribution::lag_of(uint32_t other, const Lead& lead) const {
  const Window window = {lead.failing.from, lead.episode.has_ended ? lead.failing.to : kEndOfTime};
  std::unordered_map<uint32_t, float> known;
  const auto evidence_on = [&](uint32_t unit) {
    const std::vector<uint32_t>& trials = topology_.units[unit].trials;
    const Payoffs all = evidence_.bare_payoffs(unit, lead.score.pattern, explained_);
    const std::vector<Clue> clues = evidence_.clues(unit);
    Payoffs within;
    for (size_t i = 0; i < trials.size(); ++i) {
      if (!topology_.trial_at(unit, i).falls_in(window)) continue;
      within.push_back(with_clue(known.try_emplace(trials[i], all[i]).first->second, clues[i]));
    }
    return evidence_throughout(within, is_rare(lead.score.pattern));
  };
  const double own = evidence_on(lead.unit);
  return own - evidence_on(other);
}

void FaultAttribution::prefer_companion(Lead& lead) const {
  std::pair<double, uint32_t> best = {0, lead.unit};
  for (const uint32_t other : companions(lead)) {
    if (const double lag = lag_of(other, lead); lag < best.first) best = {lag, other};
  }
  if (best.second != lead.unit) move(lead, best.second, lead.score.evidence);
}

}  // namespace gpuidx::suspects
