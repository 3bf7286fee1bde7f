#include "analysis/suspects/outages.h"

#include <algorithm>

namespace gpuidx::suspects {
namespace {

constexpr Time kMargin = 5 * kMinute;
constexpr size_t kLeastControls = 3;
constexpr size_t kRackReach = 3;       // nodes on each side, in the order of their names
constexpr double kRackEvidence = 5.3;  // 200 to 1
constexpr size_t kCrowd = 4;           // so many nodes do not break independently
constexpr size_t kMostFellows = 32;

Time length_of(const Window& window) { return window.to - window.from; }

bool coincide(const Window& a, const Window& b) {
  const Time longer = std::max(length_of(a), length_of(b));
  const Time tolerance = std::clamp(longer / 3, 3 * kHour, kDay);
  return std::abs(a.from - b.from) <= tolerance && std::abs(a.to - b.to) <= tolerance;
}

class OutageCheck {
 public:
  OutageCheck(const Layout& layout, const Evidence& evidence, const std::vector<Lead>& leads)
      : layout_(layout),
        trials_(layout.history.trials),
        evidence_(evidence),
        left_out_(trials_.size()),
        own_trouble_(layout.nodes.size()) {
    for (const Lead& lead : leads) {
      const Unit& unit = layout.units[lead.unit];
      if (lead.spares_siblings) {
        for (const uint32_t trial : unit.trials) left_out_[trial] = true;
      } else if (calls_for_action(lead.verdict)) {
        own_trouble_[unit.node].push_back(lead.failing);
      }
    }
    for (size_t i = 0; i < trials_.size(); ++i) {
      if (!trials_[i].failed) passing_starts_.push_back(trials_[i].start);
      history_ = {std::min(history_.from, trials_[i].end), std::max(history_.to, trials_[i].end)};
    }
    std::sort(passing_starts_.begin(), passing_starts_.end());
  }

  bool is_outage(Lead& lead) {
    const Window window = {lead.failing.from - kMargin, lead.failing.to + kMargin};
    const Unit& unit = layout_.units[lead.unit];
    // Runs that it shared with other nodes say nothing about those.
    const std::vector<bool> before = left_out_;
    for (const uint32_t trial : unit.trials) left_out_[trial] = true;
    const bool has_company = has_fellows(lead, window) || has_troubled_rack(lead, window);
    left_out_ = before;
    if (!has_company) lead.fellows.clear();
    return has_company || controls(unit, lead.failing) < kLeastControls;
  }

 private:
  // Runs that started elsewhere meanwhile, and passed. In an outage that stops jobs from starting,
  // the one free card takes the whole queue.
  size_t controls(const Unit& unit, const Window& window) const {
    const auto [first, last] =
        std::pair(std::lower_bound(passing_starts_.begin(), passing_starts_.end(), window.from),
                  std::upper_bound(passing_starts_.begin(), passing_starts_.end(), window.to));
    const auto own = std::count_if(unit.trials.begin(), unit.trials.end(), [&](uint32_t trial) {
      return !trials_[trial].failed && falls_in(trials_[trial], window);
    });
    return last - first - own;
  }

  void add_payoffs(uint32_t node, const Lead& lead, const Window& window, Payoffs& result) const {
    for (const uint32_t unit : {layout_.nodes[node].whole, layout_.nodes[node].whole + 1}) {
      const std::vector<uint32_t>& trials = layout_.units[unit].trials;
      const Payoffs all = evidence_.payoffs(unit, lead.score.pattern, left_out_, Together::kEach);
      for (size_t i = 0; i < trials.size(); ++i) {
        if (falls_in(trials_[trials[i]], window)) result.push_back(all[i]);
      }
    }
  }

  // Whether the node has a fault with dates of its own. Faults that were there all along share
  // their dates without sharing a cause.
  bool is_independent(uint32_t node, const Lead& lead) const {
    const std::vector<Window>& own = own_trouble_[node];
    const auto is_same = [&](const Window& other) { return coincide(other, lead.failing); };
    const bool is_throughout = length_of(history_) > kDay && coincide(lead.failing, history_);
    return !own.empty() && (is_throughout || std::none_of(own.begin(), own.end(), is_same));
  }

  bool covers_most_of(uint32_t node, const Window& window) const {
    Time covered = 0;
    for (const Window& own : own_trouble_[node]) covered += window.overlap(own.from, own.to);
    return 2 * covered >= length_of(window);
  }

  bool has_fellows(Lead& lead, const Window& window) const {
    const double bar = std::max(3., std::log(layout_.nodes.size()));
    const bool is_brief = length_of(lead.failing) < length_of(history_) / 10;
    size_t coinciding = 0;
    for (uint32_t node = 0; node < layout_.nodes.size(); ++node) {
      if (node == layout_.units[lead.unit].node) continue;
      if (lead.fellows.size() == kMostFellows) break;
      const bool is_apart = is_independent(node, lead);
      if (is_apart && !covers_most_of(node, lead.failing)) continue;
      Payoffs payoffs;
      add_payoffs(node, lead, window, payoffs);
      if (evidence_throughout(payoffs, is_rare(lead.score.pattern)) < bar) continue;
      lead.fellows.push_back(node);
      // Two brief faults with the same dates are no coincidence either.
      if (!is_apart) coinciding += is_brief && !own_trouble_[node].empty() ? 2 : 1;
    }
    return coinciding >= 2 || lead.fellows.size() >= kCrowd;
  }

  // Neighbours share a switch or a power feed, and may show together what none shows alone.
  bool has_troubled_rack(Lead& lead, const Window& window) const {
    for (const int direction : {-1, 1}) {
      Payoffs payoffs;
      std::vector<uint32_t> rack;
      uint32_t node = layout_.units[lead.unit].node;
      while (rack.size() < kRackReach && (node += direction) < layout_.nodes.size() &&
             !is_independent(node, lead)) {
        rack.push_back(node);
        add_payoffs(node, lead, window, payoffs);
        if (evidence_throughout(payoffs, is_rare(lead.score.pattern)) < kRackEvidence) continue;
        lead.fellows.insert(lead.fellows.end(), rack.begin(), rack.end());
        return true;
      }
    }
    return false;
  }

  const Layout& layout_;
  const std::vector<Trial>& trials_;
  const Evidence& evidence_;
  std::vector<bool> left_out_;
  std::vector<std::vector<Window>> own_trouble_;  // by node
  std::vector<Time> passing_starts_;
  Window history_ = {kEndOfTime, 0};
};

}  // namespace

void recognise_outages(const Layout& layout, const Evidence& evidence, std::vector<Lead>& leads) {
  const auto is_open = [](const Lead& lead) {
    return !lead.spares_siblings && lead.verdict != Verdict::kOneUser;
  };
  if (std::none_of(leads.begin(), leads.end(), is_open)) return;
  OutageCheck check(layout, evidence, leads);
  for (Lead& lead : leads) {
    if (is_open(lead) && check.is_outage(lead)) lead.verdict = Verdict::kOutage;
  }
}

}  // namespace gpuidx::suspects
