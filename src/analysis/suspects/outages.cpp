#include <algorithm>

#include "analysis/suspects/candidate_search.h"

namespace gpuidx::suspects {
namespace {

constexpr Time kMargin = 5 * kMinute;
// What is well again after so short a time had an outage.
constexpr Time kBlipOfNode = 8 * kHour;
constexpr Time kBlipOfCard = 2 * kHour;
constexpr size_t kLeastControls = 3;
constexpr size_t kRackReach = 3;         // nodes on each side, in the order of their names
constexpr double kRackEvidence = 5.3;    // 200 to 1
constexpr double kStandsAlone = 4.6;     // 100 to 1
constexpr double kPassedByItself = 4.6;  // 100 to 1
constexpr size_t kCrowd = 4;             // so many nodes do not break independently
constexpr size_t kMostFellows = 32;
constexpr int kNodesToASide = 2;
constexpr ptrdiff_t kNearestOutcomes = 4;  // before a moment, and as many after it
constexpr Time kNear = 6 * kHour;
constexpr double kMostly = 0.75;

Time length_of(const Window& window) { return window.to - window.from; }

Window with_margin(const Window& window) { return {window.from - kMargin, window.to + kMargin}; }

// When and how to look for a lead's trouble on other nodes.
struct Probe {
  Window window;
  Pattern pattern;
};

bool coincide(const Window& a, const Window& b) {
  const Time longer = std::max(length_of(a), length_of(b));
  const Time tolerance = std::clamp(longer / 3, 6 * kHour, kDay);
  return std::abs(a.from - b.from) <= tolerance && std::abs(a.to - b.to) <= tolerance;
}

// When a run failed, or when one that passed started; and whether it failed.
using Outcomes = std::vector<std::pair<Time, bool>>;

Outcomes outcomes_beside(const Topology& topology, const Lead& lead, int side) {
  std::vector<uint32_t> own = topology.units[lead.unit].trials;
  std::sort(own.begin(), own.end());
  Outcomes outcomes;
  uint32_t node = lead.node;
  for (int step = 0; step < (side == 0 ? 1 : kNodesToASide); ++step) {
    if ((node += side) >= topology.nodes.size()) break;
    for (const uint32_t number : topology.units[topology.nodes[node].whole].trials) {
      if (std::binary_search(own.begin(), own.end(), number)) continue;
      const Trial& trial = topology.history.trials[number];
      outcomes.emplace_back(trial.moment(), trial.failed);
    }
  }
  std::sort(outcomes.begin(), outcomes.end());
  return outcomes;
}

bool mostly_failed_around(Time time, const Outcomes& outcomes) {
  const auto next = std::lower_bound(outcomes.begin(), outcomes.end(), std::pair(time, false));
  const auto last = next + std::min(kNearestOutcomes, outcomes.end() - next);
  int runs = 1;  // an imagined pass, so that it takes four failures
  int failures = 0;
  for (auto at = next - std::min(kNearestOutcomes, next - outcomes.begin()); at != last; ++at) {
    if (std::abs(at->first - time) > kNear) continue;
    ++runs;
    failures += at->second;
  }
  return failures > kMostly * runs;
}

class OutageCheck {
 public:
  OutageCheck(const Topology& topology, const Evidence& evidence, const std::vector<Lead>& leads)
      : topology_(topology),
        trials_(topology.history.trials),
        evidence_(evidence),
        left_out_(trials_.size()),
        own_trouble_(topology.nodes.size()) {
    for (const Lead& lead : leads) {
      const Unit& unit = topology.units[lead.unit];
      if (lead.spares_siblings) {
        for (const uint32_t trial : unit.trials) left_out_[trial] = true;
      } else if (calls_for_action(lead.verdict)) {
        own_trouble_[lead.node].push_back(lead.core);
      }
    }
    for (size_t i = 0; i < trials_.size(); ++i) {
      if (!trials_[i].failed) passing_starts_.push_back(trials_[i].start);
      history_ = {std::min(history_.from, trials_[i].end), std::max(history_.to, trials_[i].end)};
    }
    std::sort(passing_starts_.begin(), passing_starts_.end());
  }

  bool is_outage(Lead& lead) {
    const Unit& unit = topology_.units[lead.unit];
    // Runs that it shared with other nodes say nothing about those.
    const std::vector<bool> before = left_out_;
    for (const uint32_t trial : unit.trials) left_out_[trial] = true;
    const bool is_shared = has_company(lead);
    left_out_ = before;
    const bool was_a_blip = lead.episode.has_ended &&
                            length_of(lead.core) < (unit.is_card() ? kBlipOfCard : kBlipOfNode);
    return is_shared || was_a_blip || controls(lead.unit, lead.core) < kLeastControls;
  }

  // Whether it draws most of its evidence from times at which others are known to have had outages.
  bool rests_on_outages(const Lead& lead, const std::vector<Lead>& leads) const {
    std::vector<Window> outages;
    for (const Lead& other : leads) {
      const bool was_part_of_it =
          contains(other.fellows, lead.node) && coincide(other.core, lead.core);
      if (was_part_of_it) return true;
      if (!other.fellows.empty() && length_of(other.core) < length_of(history_) / 4) {
        outages.push_back(with_margin(other.core));
      }
    }
    const Payoffs all = evidence_.payoffs(lead.unit, lead.score.pattern, left_out_);
    Payoffs rest = all;
    for (size_t i = 0; i < rest.size(); ++i) {
      for (const Window& outage : outages) {
        if (topology_.trial_at(lead.unit, i).falls_in(outage)) rest[i] = 1;
      }
    }
    return is_too_little(rest, all, lead.score.pattern);
  }

  // Judged failure by failure, since an episode may span several outages and the calm between them.
  bool rests_on_neighbours_trouble(const Lead& lead) const {
    const Payoffs all =
        evidence_.payoffs(lead.unit, lead.score.pattern, std::vector<bool>(trials_.size()));
    Payoffs rest = all;
    // The node's other cards, and the nodes to each side of it.
    for (const int side : {-1, 0, 1}) {
      const Outcomes outcomes = outcomes_beside(topology_, lead, side);
      for (size_t i = 0; i < rest.size(); ++i) {
        const Time end = topology_.trial_at(lead.unit, i).end;
        if (rest[i] > 1 && mostly_failed_around(end, outcomes)) rest[i] = 1;
      }
    }
    return is_too_little(rest, all, lead.score.pattern);
  }

 private:
  bool is_too_little(const Payoffs& rest, const Payoffs& all, const Pattern& pattern) const {
    return evidence_over_all_episodes(rest, is_rare(pattern)) <
           std::min(evidence_over_all_episodes(all, is_rare(pattern)) / 2,
                    cost_of_search(topology_) + kStandsAlone);
  }

  // An outage shows in different ways on a node that was full and on one that took new jobs.
  bool has_company(Lead& lead) const {
    for (const Window& window : {lead.core, lead.failing, lead.middle}) {
      for (const Pattern& pattern : {lead.score.pattern, Pattern()}) {
        const Probe probe = {with_margin(window), pattern};
        if (has_fellows(lead, probe) || has_troubled_rack(lead, probe)) return true;
        lead.fellows.clear();
      }
    }
    return false;
  }

  bool is_brief(const Lead& lead) const { return length_of(lead.core) < length_of(history_) / 10; }

  // Runs that started elsewhere meanwhile, and passed. In an outage that stops jobs from starting,
  // the one free card takes the whole queue.
  size_t controls(uint32_t unit, const Window& window) const {
    const auto first =
        std::lower_bound(passing_starts_.begin(), passing_starts_.end(), window.from);
    const auto last = std::upper_bound(passing_starts_.begin(), passing_starts_.end(), window.to);
    return last - first - topology_.passes(unit, window);
  }

  void add_payoffs(uint32_t node, const Probe& probe, Payoffs& result) const {
    for (const uint32_t unit : {topology_.nodes[node].whole, topology_.nodes[node].whole + 1}) {
      const Payoffs all = evidence_.payoffs(unit, probe.pattern, left_out_, Together::kEach);
      for (size_t i = 0; i < all.size(); ++i) {
        if (topology_.trial_at(unit, i).falls_in(probe.window)) result.push_back(all[i]);
      }
    }
  }

  // Whether the node has a fault with dates of its own. Faults that were there all along share
  // their dates without sharing a cause.
  bool is_independent(uint32_t node, const Lead& lead) const {
    const std::vector<Window>& own = own_trouble_[node];
    const auto is_same = [&](const Window& other) { return coincide(other, lead.core); };
    const bool is_throughout =
        length_of(history_) > kDay && length_of(lead.core) > 0.7 * length_of(history_);
    return !own.empty() && (is_throughout || std::none_of(own.begin(), own.end(), is_same));
  }

  bool covers_most_of(uint32_t node, const Window& window) const {
    Time covered = 0;
    for (const Window& own : own_trouble_[node]) covered += window.overlap(own.from, own.to);
    return 2 * covered >= length_of(window);
  }

  bool has_fellows(Lead& lead, const Probe& probe) const {
    const double bar = std::max(3., std::log(topology_.nodes.size()));

    size_t coinciding = 0;
    for (uint32_t node = 0; node < topology_.nodes.size(); ++node) {
      if (node == lead.node) continue;
      if (lead.fellows.size() == kMostFellows + topology_.nodes.size() / 100) break;
      const bool is_apart = is_independent(node, lead);
      if (is_apart && !covers_most_of(node, lead.core)) continue;
      Payoffs payoffs;
      add_payoffs(node, probe, payoffs);
      if (evidence_throughout(payoffs, is_rare(probe.pattern)) < bar) continue;
      lead.fellows.push_back(node);
      if (!is_apart) coinciding += own_trouble_[node].empty() ? 2 : 3;
    }
    // It takes two nodes that stand out by themselves with the same dates, or three that only
    // agree. For a brief trouble it takes one less.
    return coinciding >= (is_brief(lead) ? 3 : 6) ||
           lead.fellows.size() >= kCrowd + topology_.nodes.size() / 100;
  }

  // Neighbours share a switch or a power feed, and may show together what none shows alone.
  bool has_troubled_rack(Lead& lead, const Probe& probe) const {
    const double bar = is_brief(lead) ? kRackEvidence / 2 : kRackEvidence;
    for (const int direction : {-1, 1}) {
      Payoffs payoffs;
      std::vector<uint32_t> rack;
      uint32_t node = lead.node;
      while (rack.size() < kRackReach && (node += direction) < topology_.nodes.size() &&
             !is_independent(node, lead)) {
        rack.push_back(node);
        add_payoffs(node, probe, payoffs);
        if (evidence_throughout(payoffs, is_rare(probe.pattern)) < bar) continue;
        lead.fellows.insert(lead.fellows.end(), rack.begin(), rack.end());
        return true;
      }
    }
    return false;
  }

  const Topology& topology_;
  const std::vector<Trial>& trials_;
  const Evidence& evidence_;
  std::vector<bool> left_out_;
  std::vector<std::vector<Window>> own_trouble_;  // by node
  std::vector<Time> passing_starts_;
  Window history_ = kNoTime;
};

}  // namespace

void recognise_outages(const Topology& topology, const Evidence& evidence,
                       std::vector<Lead>& leads) {
  const auto is_open = [](const Lead& lead) {
    return !lead.spares_siblings && lead.verdict != Verdict::kOneUser;
  };
  // While all other cards are busy, an outage shows only on the one that takes the queue. So
  // trouble that passed by itself needs more evidence than trouble that goes on.
  for (Lead& lead : leads) {
    if (lead.episode.has_ended &&
        lead.score.evidence < cost_of_search(topology) + kPassedByItself) {
      lead.verdict = std::max(lead.verdict, Verdict::kWeak);
    }
  }
  if (leads.empty()) return;
  OutageCheck check(topology, evidence, leads);
  for (Lead& lead : leads) {
    if (is_open(lead) && check.is_outage(lead)) lead.verdict = Verdict::kOutage;
  }
  for (Lead& lead : leads) {
    if (lead.verdict == Verdict::kOutage) continue;
    if ((is_open(lead) && check.rests_on_outages(lead, leads)) ||
        (calls_for_action(lead.verdict) && check.rests_on_neighbours_trouble(lead))) {
      lead.verdict = Verdict::kOutage;
    }
  }
}

}  // namespace gpuidx::suspects
