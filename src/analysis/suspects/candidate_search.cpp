#include "analysis/suspects/candidate_search.h"

#include <algorithm>
#include <map>
#include <queue>

#include "analysis/suspects/fault_attribution.h"
#include "analysis/suspects/parallel.h"

namespace gpuidx::suspects {
namespace {

// All in natural logarithms of odds.
constexpr double kLeastListed = 3;       // 20 to 1
constexpr double kConfirmation = 4.6;    // 100 to 1, from the other users alone
constexpr double kSomeConfirmation = 1;  // enough not to call a weak lead one user's
constexpr double kRivalWithin = 3;

constexpr double kTailFrom = 1.5;
constexpr double kImaginedHighUnits = 5;  // so that few units cannot show a thin tail
constexpr double kMostRivalOdds = 0.2;
constexpr size_t kTellingJobs = 5;

class CandidateSearch {
 public:
  CandidateSearch(const Topology& topology, const Evidence& evidence, double bar)
      : topology_(topology),
        evidence_(evidence),
        listed_from_(std::max(cost_of_search(topology), kLeastListed)),
        bar_(bar),
        explained_(topology.history.trials.size()),
        scores_(topology.units.size()),
        attribution_(topology, evidence, explained_) {}

  Leads run() {
    in_parallel(scores_.size(), [&](size_t first, size_t last) {
      for (size_t unit = first; unit < last; ++unit) score(unit);
    });
    for (uint32_t unit = 0; unit < topology_.units.size(); ++unit) enqueue(unit);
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
    for (uint32_t unit = 0; unit < topology_.units.size(); ++unit) {
      high += topology_.is_candidate(topology_.units[unit]) && score(unit).evidence >= kTailFrom;
    }
    return std::clamp(high * std::exp(kTailFrom - cost_of_search(topology_)), kThinnestTail, 1.);
  }

  const Score& score(uint32_t unit) {
    std::optional<Score>& known = scores_[unit];
    if (!known) known = evidence_.score(unit, explained_);
    return *known;
  }

  void enqueue(uint32_t unit) {
    if (topology_.is_candidate(topology_.units[unit]) && score(unit).evidence >= listed_from_) {
      queue_.emplace(score(unit).evidence, unit);
    }
  }

  // False if it explained nothing.
  bool follow(uint32_t top) {
    Lead lead = attribution_.open(top);
    if (lead.episode.last == 0) return false;
    if (lead.score.evidence >= bar_) attribution_.prefer_companion(lead);
    attribution_.place(lead);
    const Payoffs payoffs =
        evidence_.payoffs(lead.unit, lead.score.pattern, explained_, Together::kEach);
    note_telling(lead, payoffs);
    const auto [main_user, confirmation] = without_main_user(lead, payoffs);
    const bool is_strong = lead.score.evidence >= bar_;
    if (confirmation < (is_strong ? kConfirmation : kSomeConfirmation)) {
      lead.verdict = confirmation < kSomeConfirmation ? Verdict::kOneUser : Verdict::kWeak;
      explain(lead, lead.verdict == Verdict::kOneUser ? std::optional(main_user) : std::nullopt);
    } else if (is_strong && has_real_excess(lead)) {
      convict(lead);
    } else {
      explain(lead);
    }
    leads_.push_back(std::move(lead));
    return true;
  }

  void note_telling(Lead& lead, const Payoffs& payoffs) const {
    std::vector<std::pair<float, size_t>> failures;
    for (size_t i = lead.episode.first; i < lead.episode.last; ++i) {
      if (payoffs[i] > 1) failures.emplace_back(payoffs[i], i);
    }
    std::sort(failures.rbegin(), failures.rend());
    failures.resize(std::min(failures.size(), kTellingJobs));
    for (const auto& failure : failures) {
      lead.telling.push_back(topology_.units[lead.unit].trials[failure.second]);
    }
  }

  // The user whose runs matter most, and the evidence that is left without them. One user may
  // point at a card; the others must confirm it.
  std::pair<uint32_t, double> without_main_user(const Lead& lead, const Payoffs& payoffs) const {
    std::map<uint32_t, double> surprise;
    for (size_t i = lead.episode.first; i < lead.episode.last; ++i) {
      if (payoffs[i] > 1) surprise[topology_.trial_at(lead.unit, i).user] += std::log(payoffs[i]);
    }
    std::vector<std::pair<double, uint32_t>> users;
    users.reserve(surprise.size());
    for (const auto& [user, sum] : surprise) users.emplace_back(-sum, user);
    std::sort(users.begin(), users.end());
    users.resize(std::min<size_t>(users.size(), 3));
    std::pair<uint32_t, double> weakest = {0, HUGE_VAL};
    for (const auto& candidate : users) {
      Payoffs others;
      for (size_t i = lead.episode.first; i < lead.episode.last; ++i) {
        if (topology_.trial_at(lead.unit, i).user != candidate.second) others.push_back(payoffs[i]);
      }
      const double left = evidence_throughout(others, is_rare(lead.score.pattern));
      if (left < weakest.second) weakest = {candidate.second, left};
    }
    return weakest;
  }

  // Hints may lean to a healthy card, and sessions that are killed gather on healthy nodes. So
  // the excess must stand without either.
  bool has_real_excess(const Lead& lead) const {
    const std::vector<Clue> clues = evidence_.clues(lead.unit);
    const Payoffs all =
        evidence_.bare_payoffs(lead.unit, lead.score.pattern, explained_, Together::kEach);
    Payoffs rest;
    for (size_t i = lead.episode.first; i < lead.episode.last; ++i) {
      if (topology_.trial_at(lead.unit, i).was_killed) continue;
      rest.push_back(clues[i].is_alarmed ? with_clue(all[i], clues[i]) : all[i]);
    }
    return evidence_throughout(rest, is_rare(lead.score.pattern)) >= kConfirmation;
  }

  // A rival is nearly as well supported, and only by the same failures.
  void convict(Lead& lead) {
    std::vector<Lead> rivals;
    std::map<uint32_t, double> lags;
    for (const uint32_t other : attribution_.companions(lead)) {
      if ((lags[other] = attribution_.lag_of(other, lead)) < kRivalWithin)
        rivals.push_back(attribution_.open(other));
    }
    const Unit& unit = topology_.units[lead.unit];
    Lead as_node = lead;
    if (!rivals.empty() && unit.index)
      attribution_.move(as_node, attribution_.whole_node_of(lead), lead.score.evidence);
    explain(lead);
    const auto stands_apart = [&](const Lead& rival) {
      return rival.episode.last == 0 || score(rival.unit).evidence >= bar_;
    };
    drop_if(rivals, stands_apart);

    double odds = 0;
    for (const Lead& rival : rivals) {
      lead.rivals.push_back(rival.unit);
      odds += std::exp(-lags[rival.unit]);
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
    const Node& node = topology_.nodes[lead.node];
    const auto is_on_it = [&](uint32_t rival) { return node.cards.count(rival) != 0; };
    return lead.rivals.size() + 1 >= node.gpu_count &&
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
    const Unit& unit = topology_.units[lead.unit];
    const size_t last = lead.episode.has_ended ? lead.episode.last : unit.trials.size();
    for (size_t i = 0; i < unit.trials.size(); ++i) {
      const Trial& trial = topology_.trial_at(lead.unit, i);
      const bool is_within = (i >= lead.episode.first && i < last) || trial.falls_in(lead.failing);
      if (!is_within || only_user.value_or(trial.user) != trial.user) continue;
      explained_[unit.trials[i]] = true;
      topology_.units_of(unit.trials[i], touched_);
      for (const uint32_t other : touched_) scores_[other].reset();
    }
  }

  const Topology& topology_;
  const Evidence& evidence_;

  const double listed_from_;
  const double bar_;
  std::vector<bool> explained_;
  std::vector<std::optional<Score>> scores_;  // forgotten when a run of the unit is explained
  FaultAttribution attribution_;
  std::priority_queue<std::pair<double, uint32_t>> queue_;
  std::vector<uint32_t> touched_;
  std::vector<Lead> leads_;
};

}  // namespace

double cost_of_search(const Topology& topology) {
  const auto is_candidate = [&](const Unit& unit) { return topology.is_candidate(unit); };
  return std::log(std::max<double>(
      1, std::count_if(topology.units.begin(), topology.units.end(), is_candidate)));
}

Leads follow_leads(const Topology& topology, const Evidence& evidence, double bar) {
  return CandidateSearch(topology, evidence, bar).run();
}

}  // namespace gpuidx::suspects
