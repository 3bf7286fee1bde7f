#include "analysis/suspects/inquiry.h"

#include <algorithm>
#include <map>
#include <queue>

#include "analysis/suspects/parallel.h"

namespace gpuidx::suspects {
namespace {

// All in natural logarithms of odds.
constexpr double kLeastListed = 3;       // 20 to 1
constexpr double kConfirmation = 4.6;    // 100 to 1, from the other users alone
constexpr double kSomeConfirmation = 1;  // enough not to call a weak lead one user's
constexpr double kNodeOverCard = 1.5;    // cards fail more often than nodes
constexpr double kSiblingsAreWell = 3;
constexpr double kRivalWithin = 3;

constexpr double kTailFrom = 1.5;

constexpr double kImaginedHighUnits = 5;  // so that few units cannot show a thin tail
constexpr double kThinnestTail = 0.2;
constexpr double kMostRivalOdds = 0.5;
constexpr size_t kTellingJobs = 5;

class Inquiry {
 public:
  Inquiry(const Layout& layout, const Evidence& evidence, double bar)
      : layout_(layout),
        trials_(layout.history.trials),
        evidence_(evidence),
        listed_from_(std::max(cost_of_search(layout), kLeastListed)),
        bar_(bar),
        explained_(trials_.size()),
        scores_(layout.units.size()) {}

  Leads run() {
    in_parallel(scores_.size(), [&](size_t first, size_t last) {
      for (size_t unit = first; unit < last; ++unit) score(unit);
    });
    for (uint32_t unit = 0; unit < layout_.units.size(); ++unit) enqueue(unit);
    while (!queue_.empty()) {
      const auto [queued, unit] = queue_.top();
      queue_.pop();
      if (score(unit).evidence != queued || follow(unit)) enqueue(unit);
    }
    const double tail = measure_tail();
    return {std::move(leads_), tail};
  }

 private:
  double measure_tail() {
    double high = kImaginedHighUnits;
    for (const Lead& lead : leads_) high += lead.verdict == Verdict::kWeak;
    for (uint32_t unit = 0; unit < layout_.units.size(); ++unit) {
      high += layout_.is_candidate(layout_.units[unit]) && score(unit).evidence >= kTailFrom;
    }
    return std::clamp(high * std::exp(kTailFrom - cost_of_search(layout_)), kThinnestTail, 1.);
  }

  const Score& score(uint32_t unit) {
    std::optional<Score>& known = scores_[unit];
    if (!known) known = evidence_.score(unit, explained_);
    return *known;
  }

  void enqueue(uint32_t unit) {
    if (layout_.is_candidate(layout_.units[unit]) && score(unit).evidence >= listed_from_) {
      queue_.emplace(score(unit).evidence, unit);
    }
  }

  // False if it explained nothing.
  bool follow(uint32_t top) {
    Lead lead = open(top);
    if (lead.stretch.last == 0) return false;
    place(lead);
    const Payoffs payoffs =
        evidence_.payoffs(lead.unit, lead.score.pattern, explained_, Together::kEach);
    note_telling(lead, payoffs);
    const auto [main_user, confirmation] = without_main_user(lead, payoffs);
    const bool is_strong = lead.score.evidence >= bar_;
    if (confirmation < (is_strong ? kConfirmation : kSomeConfirmation)) {
      lead.verdict = confirmation < kSomeConfirmation ? Verdict::kOneUser : Verdict::kWeak;
      explain(lead, lead.verdict == Verdict::kOneUser ? std::optional(main_user) : std::nullopt);
    } else if (is_strong) {
      convict(lead);
    } else {
      explain(lead);
    }
    leads_.push_back(std::move(lead));
    return true;
  }

  Lead open(uint32_t unit) {
    Lead lead;
    lead.unit = unit;
    lead.score = score(unit);
    const Pattern& pattern = lead.score.pattern;
    const Payoffs payoffs = evidence_.payoffs(unit, pattern, explained_);
    lead.stretch = worst_stretch(payoffs, is_rare(pattern));
    std::vector<Time> ends;
    for (size_t i = lead.stretch.first; i < lead.stretch.last; ++i) {
      if (payoffs[i] > 1) ends.push_back(trials_[layout_.units[unit].trials[i]].end);
    }
    if (ends.empty()) return lead;
    std::sort(ends.begin(), ends.end());
    const size_t stragglers = (ends.size() + 5) / 15;
    lead.failing = {ends.front(), ends.back()};
    lead.middle = {ends[ends.size() / 4], ends[ends.size() - 1 - ends.size() / 4]};
    lead.core = {ends[stragglers], ends[ends.size() - 1 - stragglers]};
    return lead;
  }

  uint32_t whole_node_of(const Lead& lead) const {
    const Unit& unit = layout_.units[lead.unit];
    const Node& node = layout_.nodes[unit.node];
    return node.whole + (trials_[unit.trials[lead.stretch.first]].start < node.repaired);
  }

  // Decides between one card, two cards and their whole node, on the node's runs at that time.
  void place(Lead& lead) {
    const Unit& unit = layout_.units[lead.unit];
    const Node& node = layout_.nodes[unit.node];
    if (node.gpu_count == 1) return;
    const uint32_t whole = whole_node_of(lead);
    const std::vector<uint32_t>& trials = layout_.units[whole].trials;
    const Payoffs all = evidence_.payoffs(whole, lead.score.pattern, explained_, Together::kEach);
    std::map<uint32_t, float> at_the_time;
    for (size_t i = 0; i < trials.size(); ++i) {
      if (falls_in(trials_[trials[i]], lead.core)) at_the_time[trials[i]] = all[i];
    }
    const auto evidence_on = [&](uint32_t part) {
      Payoffs payoffs;
      for (const uint32_t trial : layout_.units[part].trials) {
        const auto found = at_the_time.find(trial);
        if (found != at_the_time.end()) payoffs.push_back(found->second);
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
    for (const uint32_t trial : layout_.units[card].trials) at_the_time.erase(trial);
    const double pair = single + worst_card().first - std::log(node.gpu_count - 1);
    const bool spares_siblings = joint < single - kSiblingsAreWell;
    const bool is_whole =
        evidence_.patterns().is_node_failure(lead.score.pattern)
            ? !spares_siblings
            : joint >= single + kNodeOverCard && (joint >= pair || node.gpu_count == 2);

    const uint32_t chosen = is_whole ? whole : card;
    if (chosen != lead.unit) move(lead, chosen);
    lead.spares_siblings = lead.unit == card && spares_siblings && siblings_passed(lead, whole);
  }

  // At the height of it, since a stretch may span two outages and the quiet time between.
  bool siblings_passed(const Lead& lead, uint32_t whole) const {
    const auto passes_on = [&](uint32_t unit) {
      const std::vector<uint32_t>& trials = layout_.units[unit].trials;
      return std::count_if(trials.begin(), trials.end(), [&](uint32_t trial) {
        return !trials_[trial].failed && falls_in(trials_[trial], lead.middle);
      });
    };
    return passes_on(whole) >= passes_on(lead.unit) + 2;
  }

  // Stays where the other unit's own worst stretch is about something else.
  void move(Lead& lead, uint32_t unit) {
    Lead moved = open(unit);
    if (moved.stretch.last == 0 || !moved.failing.touches(lead.failing.from, lead.failing.to))
      return;
    if (!layout_.units[unit].index) {
      moved.score.evidence = std::max(moved.score.evidence, lead.score.evidence);
    }
    lead = std::move(moved);
  }

  void note_telling(Lead& lead, const Payoffs& payoffs) const {
    std::vector<std::pair<float, size_t>> failures;
    for (size_t i = lead.stretch.first; i < lead.stretch.last; ++i) {
      if (payoffs[i] > 1) failures.emplace_back(payoffs[i], i);
    }
    std::sort(failures.rbegin(), failures.rend());
    failures.resize(std::min(failures.size(), kTellingJobs));
    for (const auto& failure : failures) {
      lead.telling.push_back(layout_.units[lead.unit].trials[failure.second]);
    }
  }

  // The user whose runs matter most, and the evidence that is left without them. One user may
  // point at a card; the others must confirm it.
  std::pair<uint32_t, double> without_main_user(const Lead& lead, const Payoffs& payoffs) const {
    const std::vector<uint32_t>& trials = layout_.units[lead.unit].trials;
    std::map<uint32_t, double> surprise;
    for (size_t i = lead.stretch.first; i < lead.stretch.last; ++i) {
      if (payoffs[i] > 1) surprise[trials_[trials[i]].user] += std::log(payoffs[i]);
    }
    std::vector<std::pair<double, uint32_t>> users;
    users.reserve(surprise.size());
    for (const auto& [user, sum] : surprise) users.emplace_back(-sum, user);
    std::sort(users.begin(), users.end());
    users.resize(std::min<size_t>(users.size(), 3));
    std::pair<uint32_t, double> weakest = {0, HUGE_VAL};
    for (const auto& candidate : users) {
      Payoffs others;
      for (size_t i = lead.stretch.first; i < lead.stretch.last; ++i) {
        if (trials_[trials[i]].user != candidate.second) others.push_back(payoffs[i]);
      }
      const double left = evidence_throughout(others, is_rare(lead.score.pattern));
      if (left < weakest.second) weakest = {candidate.second, left};
    }
    return weakest;
  }

  // The units of the same kind that shared most of its failures.
  std::vector<uint32_t> companions(const Lead& lead) {
    const Unit& unit = layout_.units[lead.unit];
    std::map<uint32_t, size_t> shared;
    for (size_t i = lead.stretch.first; i < lead.stretch.last; ++i) {
      if (!trials_[unit.trials[i]].failed || explained_[unit.trials[i]]) continue;
      layout_.units_of(unit.trials[i], touched_);
      for (const uint32_t other : touched_) ++shared[other];
    }
    std::vector<uint32_t> result;
    for (const auto& [other, count] : shared) {
      const bool is_alike = layout_.units[other].index.has_value() == unit.index.has_value();
      if (other != lead.unit && is_alike && 2 * count > shared[lead.unit]) result.push_back(other);
    }
    return result;
  }

  // A rival is nearly as well supported, and only by the same failures.
  void convict(Lead& lead) {
    const double own = score(lead.unit).evidence;
    std::vector<Lead> rivals;
    for (const uint32_t other : companions(lead)) {
      if (score(other).evidence < own - kRivalWithin) continue;
      rivals.push_back(open(other));
    }
    const Unit& unit = layout_.units[lead.unit];
    Lead as_node = lead;
    if (!rivals.empty() && unit.index) move(as_node, whole_node_of(lead));
    explain(lead);
    const auto stands_apart = [&](const Lead& rival) {
      return rival.stretch.last == 0 || score(rival.unit).evidence >= bar_;
    };
    rivals.erase(std::remove_if(rivals.begin(), rivals.end(), stands_apart), rivals.end());

    double odds = 0;
    for (const Lead& rival : rivals) {
      lead.rivals.push_back(rival.unit);
      odds += std::exp(rival.score.evidence - own);
    }
    lead.verdict = Verdict::kSuspect;
    if (odds <= kMostRivalOdds) return;
    if (as_node.unit == lead.unit || !fill_their_node(lead))
      return share_blame(lead, std::move(rivals));
    // Where jobs take whole nodes, the node is all that can be named.
    as_node.verdict = Verdict::kSuspect;
    as_node.telling = lead.telling;
    as_node.rivals = lead.rivals;
    as_node.rivals.push_back(lead.unit);
    lead = std::move(as_node);
  }

  bool fill_their_node(const Lead& lead) const {
    const uint32_t node = layout_.units[lead.unit].node;
    const auto is_on_it = [&](uint32_t rival) { return layout_.units[rival].node == node; };
    return lead.rivals.size() + 1 >= layout_.nodes[node].gpu_count &&
           std::all_of(lead.rivals.begin(), lead.rivals.end(), is_on_it);
  }

  void share_blame(Lead& lead, std::vector<Lead> rivals) {
    lead.verdict = Verdict::kAmbiguous;
    for (Lead& rival : rivals) {
      rival.verdict = lead.verdict;
      rival.telling = lead.telling;
      rival.spares_siblings = lead.spares_siblings;
      rival.rivals = lead.rivals;
      std::replace(rival.rivals.begin(), rival.rivals.end(), rival.unit, lead.unit);
      leads_.push_back(std::move(rival));
    }
  }

  void explain(const Lead& lead, std::optional<uint32_t> only_user = std::nullopt) {
    const Unit& unit = layout_.units[lead.unit];
    const size_t last = lead.stretch.has_ended ? lead.stretch.last : unit.trials.size();
    for (size_t i = 0; i < unit.trials.size(); ++i) {
      const Trial& trial = trials_[unit.trials[i]];
      const bool is_within = (i >= lead.stretch.first && i < last) || falls_in(trial, lead.failing);
      if (!is_within || only_user.value_or(trial.user) != trial.user) continue;
      explained_[unit.trials[i]] = true;
      layout_.units_of(unit.trials[i], touched_);
      for (const uint32_t other : touched_) scores_[other].reset();
    }
  }

  const Layout& layout_;
  const std::vector<Trial>& trials_;
  const Evidence& evidence_;

  const double listed_from_;
  const double bar_;
  std::vector<bool> explained_;
  std::vector<std::optional<Score>> scores_;  // forgotten when a run of the unit is explained
  std::priority_queue<std::pair<double, uint32_t>> queue_;
  std::vector<uint32_t> touched_;
  std::vector<Lead> leads_;
};

}  // namespace

double cost_of_search(const Layout& layout) {
  const auto is_candidate = [&](const Unit& unit) { return layout.is_candidate(unit); };
  return std::log(
      std::max<double>(1, std::count_if(layout.units.begin(), layout.units.end(), is_candidate)));
}

Leads follow_leads(const Layout& layout, const Evidence& evidence, double bar) {
  return Inquiry(layout, evidence, bar).run();
}

}  // namespace gpuidx::suspects
