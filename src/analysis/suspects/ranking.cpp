#include "analysis/suspects/ranking.h"

#include <algorithm>
#include <set>

#include "analysis/suspects/candidate_search.h"

namespace gpuidx::suspects {
namespace {

// Suspects that account for more of all failures have bent what was learned about the rest.
constexpr double kDistortingShare = 0.05;

// Only a first suspect can be a healthy cluster's false alarm. For those after it the odds may be
// this many times shorter; as in the e-BH procedure, that keeps their false share under 5% when
// the chance of a false alarm is 1%.
constexpr double kFurtherSuspects = 10;

// One analysis of the trials that the topology has.
class Round {
 public:
  Round(const Topology& topology, double false_alarms, bool has_suspect)
      : topology_(topology),
        trials_(topology.history.trials),
        expectation_(topology),
        evidence_(topology, expectation_),
        search_(cost_of_search(topology)) {
    const double further_odds = -std::log(false_alarms * kFurtherSuspects);
    // The tail is known only afterwards, so the inquiry takes the lowest bar that it could give.
    Leads found =
        follow_leads(topology, evidence_, search_ + std::log(kThinnestTail) + further_odds);
    leads_ = std::move(found.leads);
    search_ += std::log(found.tail);
    for (Lead& lead : leads_) {
      if (lead.score.evidence >= search_ + further_odds) continue;
      lead.verdict = std::max(lead.verdict, Verdict::kWeak);
    }
    recognise_outages(topology, evidence_, leads_);
    const auto opens_the_case = [&](const Lead& lead) {
      return calls_for_action(lead.verdict) && !topology.units[lead.unit].is_former &&
             lead.score.evidence >= search_ - std::log(false_alarms);
    };
    if (!has_suspect && std::none_of(leads_.begin(), leads_.end(), opens_the_case)) {
      for (Lead& lead : leads_) lead.verdict = std::max(lead.verdict, Verdict::kWeak);
    }
    join_episodes();
  }

  const std::vector<Lead>& leads() const { return leads_; }

  std::pair<size_t, size_t> extent(const Lead& lead) const {
    const size_t all = topology_.units[lead.unit].trials.size();
    return {lead.episode.first, lead.episode.has_ended ? lead.episode.last : all};
  }

  Finding describe(const Lead& lead) {
    const Unit& unit = topology_.units[lead.unit];
    const auto [first, last] = extent(lead);
    Finding finding = count(unit, first, last);
    finding.verdict = lead.verdict;
    finding.evidence = net(lead.score);
    finding.since = trials_[unit.trials[first]].start;
    finding.until = lead.episode.has_ended ? lead.failing.to : 0;
    finding.elsewhere = same_users_elsewhere(unit, first, last);
    count_clues(lead, finding);
    finding.pattern = evidence_.patterns().describe(lead.score.pattern);
    for (const uint32_t trial : lead.telling) finding.jobs.push_back(trials_[trial].label());
    for (const uint32_t rival : std::set(lead.rivals.begin(), lead.rivals.end())) {
      finding.alternatives.push_back(name(topology_.units[rival]).label());
    }
    for (const uint32_t node : std::set(lead.fellows.begin(), lead.fellows.end())) {
      finding.fellow_nodes.push_back(topology_.nodes[node].name);
    }
    return finding;
  }

  // A card without a lead, judged without the runs that other units explain.
  Finding describe_quiet(uint32_t card, const std::vector<bool>& explained) {
    const Unit& unit = topology_.units[card];
    Finding finding = count(unit, 0, unit.trials.size());
    finding.verdict = unit.trials.size() < kEnoughRuns ? Verdict::kTooFewJobs : Verdict::kNoSign;
    finding.evidence = net(evidence_.score(card, explained));
    return finding;
  }

 private:
  double net(const Score& score) const { return (score.evidence - search_) / std::log(10); }

  // Leaves one lead for each unit: its gravest, spanning all that have the same verdict.
  void join_episodes() {
    std::stable_sort(leads_.begin(), leads_.end(), [](const Lead& a, const Lead& b) {
      return std::pair(a.unit, a.verdict) < std::pair(b.unit, b.verdict);
    });
    std::vector<Lead> joined;
    for (Lead& lead : leads_) {
      if (joined.empty() || joined.back().unit != lead.unit) {
        joined.push_back(std::move(lead));
      } else if (Lead& kept = joined.back(); kept.verdict == lead.verdict) {
        const size_t first = std::min(kept.episode.first, lead.episode.first);
        if (lead.episode.last > kept.episode.last) kept.episode = lead.episode;
        kept.episode.first = first;
        kept.failing.to = std::max(kept.failing.to, lead.failing.to);
      }
    }
    leads_ = std::move(joined);
  }

  Finding name(const Unit& unit) const {
    return {topology_.nodes[unit.node].name, unit.is_card() ? unit.index : std::nullopt, unit.life};
  }

  Finding count(const Unit& unit, size_t first, size_t last) {
    Finding finding = name(unit);
    if (first == last) return finding;
    std::map<uint32_t, int> failures_by_user;
    for (size_t i = first; i < last; ++i) {
      const Trial& trial = trials_[unit.trials[i]];
      ++finding.tally.runs;
      finding.tally.failures += trial.failed;
      if (trial.failed) ++failures_by_user[trial.user];
    }
    std::set<std::pair<int, uint32_t>> users;
    for (const auto& [user, failures] : failures_by_user) users.emplace(-failures, user);
    for (const auto& user : users)
      finding.users.push_back(topology_.history.users.texts()[user.second]);
    finding.expected = expectation_.expected_failures(unit, first, last);
    finding.siblings = siblings_of(unit, window_of(unit, first, last));
    return finding;
  }

  Window window_of(const Unit& unit, size_t first, size_t last) const {
    return {first == 0 ? 0 : trials_[unit.trials[first]].start,
            last == unit.trials.size() ? kEndOfTime : trials_[unit.trials[last - 1]].end};
  }

  void count_clues(const Lead& lead, Finding& finding) const {
    const std::vector<Clue> clues = evidence_.clues(lead.unit);
    const auto [first, last] = extent(lead);
    for (size_t i = first; i < last; ++i) {
      const Trial& trial = topology_.trial_at(lead.unit, i);
      if (!trial.failed) continue;
      finding.in_steps += trial.in_step;
      finding.killed += trial.was_killed;
      finding.alarmed += clues[i].is_alarmed;
      finding.first_to_fail.runs += trial.hints != 0;
      finding.first_to_fail.failures += clues[i].is_hinted_at;
      const std::string& pool = topology_.history.pools.texts()[trial.pool];
      finding.partition = pool.substr(0, pool.find('/'));
    }
  }

  Tally same_users_elsewhere(const Unit& unit, size_t first, size_t last) const {
    std::vector<bool> is_victim(topology_.history.users.texts().size());
    for (size_t i = first; i < last; ++i) {
      if (trials_[unit.trials[i]].failed) is_victim[trials_[unit.trials[i]].user] = true;
    }
    std::vector<bool> left_out = topology_.is_removed;
    for (const uint32_t trial : unit.trials) left_out[trial] = true;
    const Window starts = window_of(unit, first, last);
    Tally tally;
    for (size_t i = 0; i < trials_.size(); ++i) {
      const Trial& trial = trials_[i];
      if (!is_victim[trial.user] || left_out[i] || !starts.touches(trial.start, trial.start))
        continue;
      ++tally.runs;
      tally.failures += trial.failed;
    }
    return tally;
  }

  std::vector<Sibling> siblings_of(const Unit& unit, const Window& starts) const {
    std::vector<uint32_t> own = unit.index ? unit.trials : std::vector<uint32_t>();
    std::sort(own.begin(), own.end());
    std::vector<Sibling> siblings;
    for (const uint32_t number : topology_.nodes[unit.node].cards) {
      const Unit& card = topology_.units[number];
      if (card.is_former || !card.is_card() || card.node != unit.node || card.index == unit.index)
        continue;
      Sibling& sibling = siblings.emplace_back(Sibling{card.index.value_or(0), {}});
      for (const uint32_t trial : card.trials) {
        const Time start = trials_[trial].start;
        if (!starts.touches(start, start)) continue;
        if (std::binary_search(own.begin(), own.end(), trial)) continue;
        ++sibling.tally.runs;
        sibling.tally.failures += trials_[trial].failed;
      }
    }
    return siblings;
  }

  const Topology& topology_;
  const std::vector<Trial>& trials_;
  Expectation expectation_;
  Evidence evidence_;
  double search_;
  std::vector<Lead> leads_;
};

class Ranker {
 public:
  Ranker(const History& history, const Question& question)
      : question_(question),
        topology_(history, question.tenancy),
        explained_(history.trials.size()) {}

  Ranking run() {
    take_stock();
    std::optional<Round> round(std::in_place, topology_, question_.false_alarms, false);
    const bool is_distorted = report(*round, true) > kDistortingShare * ranking_.tally.failures;
    if (!is_distorted) report(*round, false);
    describe_the_rest(*round);
    if (is_distorted) {
      round.reset();
      topology_.remove_trials(explained_);
      round.emplace(topology_, question_.false_alarms, !accused_.empty());
      report(*round, true);
      report(*round, false);
    }
    for (auto& [unit, finding] : quiet_) {
      const uint32_t whole = topology_.nodes[topology_.units[unit].node].whole;
      if (reported_.count(unit) + accused_.count(whole) != 0) continue;
      ranking_.findings.push_back(std::move(finding));
    }
    std::stable_sort(ranking_.findings.begin(), ranking_.findings.end(), is_worse);
    keep_one_row_a_node();
    return std::move(ranking_);
  }

 private:
  // A node may have a finding for all its runs, and one for those without indices.
  void keep_one_row_a_node() {
    NameSet seen;
    std::vector<Finding> kept;
    for (Finding& finding : ranking_.findings) {
      if (finding.index || seen.insert(finding.node).second) kept.push_back(std::move(finding));
    }
    ranking_.findings = std::move(kept);
  }

  void take_stock() {
    const History& history = topology_.history;
    ranking_.users = history.users.texts().size();
    ranking_.tally.runs = history.trials.size();
    for (const Trial& trial : history.trials) {
      ranking_.tally.failures += trial.failed;
      ranking_.span.widen(trial.start, trial.end);
      ranking_.unindexed_runs += (history.slots_of(trial).end() - 1)->index == kUnknownIndex;
    }
    for (const Unit& unit : topology_.units) {
      if (!unit.index || unit.is_former) continue;
      ++(unit.is_card() ? ranking_.gpus : ranking_.unindexed_nodes);
      ranking_.thinly_used_gpus += unit.trials.size() < kEnoughRuns;
    }
  }

  // Reports the leads that call for action, or the others. Returns the failures that they explain.
  size_t report(Round& round, bool grave) {
    size_t failures = 0;
    for (const Lead& lead : round.leads()) {
      const Unit& unit = topology_.units[lead.unit];
      if (calls_for_action(lead.verdict) != grave) continue;
      const auto [first, last] = round.extent(lead);
      for (size_t i = first; grave && i < last; ++i) {
        explained_[unit.trials[i]] = true;
        failures += topology_.history.trials[unit.trials[i]].failed;
      }
      if (unit.is_former || is_covered(round, lead) || !reported_.insert(lead.unit).second)
        continue;
      ranking_.findings.push_back(round.describe(lead));
      if (grave) accused_.insert(lead.unit);
    }
    return failures;
  }

  // A suspect node gets one row. Only a card that is clearly worse than the node gets its own.
  bool is_covered(const Round& round, const Lead& lead) const {
    const Unit& unit = topology_.units[lead.unit];
    if (!unit.index || (lead.spares_siblings && calls_for_action(lead.verdict))) return false;
    if (accused_.count(topology_.nodes[lead.node].whole) != 0) return true;
    const auto is_its_node = [&](const Lead& other) {
      return other.unit == topology_.nodes[lead.node].whole && other.verdict <= lead.verdict;
    };
    return std::any_of(round.leads().begin(), round.leads().end(), is_its_node);
  }

  void describe_the_rest(Round& round) {
    for (uint32_t number = 0; number < topology_.units.size(); ++number) {
      const Unit& unit = topology_.units[number];
      if (!unit.index || unit.is_former || reported_.count(number) != 0) continue;
      if (!question_.is_asked_about({{topology_.nodes[unit.node].name, *unit.index}, unit.life}))
        continue;
      quiet_.emplace_back(number, round.describe_quiet(number, explained_));
    }
  }

  const Question& question_;
  Topology topology_;
  std::vector<bool> explained_;
  std::set<uint32_t> reported_;
  std::set<uint32_t> accused_;  // a node among these stands for its cards
  std::vector<std::pair<uint32_t, Finding>> quiet_;
  Ranking ranking_;
};

}  // namespace

std::string_view verdict_name(Verdict verdict) {
  constexpr std::string_view kNames[] = {"suspect",       "ambiguous",        "hardware errors",
                                         "weak evidence", "follows one user", "outage",
                                         "too few jobs",  "no sign"};
  return kNames[static_cast<size_t>(verdict)];
}

bool is_worse(const Finding& a, const Finding& b) {
  return a.verdict != b.verdict ? a.verdict < b.verdict : a.evidence > b.evidence;
}

Ranking rank(History& history, const Question& question) {
  history.sort();
  return Ranker(history, question).run();
}

}  // namespace gpuidx::suspects
