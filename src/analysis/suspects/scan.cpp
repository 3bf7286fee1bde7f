#include "analysis/suspects/scan.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace gpuidx::suspects {
namespace {

constexpr size_t kStakeCount = 6;
using Stakes = std::array<double, kStakeCount>;
constexpr Stakes kCommonStakes = {0.12, 0.22, 0.36, 0.55, 0.78, 0.97};
constexpr Stakes kRareStakes = {0.015, 0.045, 0.12, 0.3, 0.6, 0.95};

constexpr double kFaultyFromTheStart = 0.2;
constexpr double kRescaleAt = 1e100;
constexpr size_t kRunsBetweenRescales = 32;  // payoffs stay below a million
constexpr double kEvidenceOfRecovery = 4.6;  // 100 to 1

const Stakes& stakes_for(bool is_rare) { return is_rare ? kRareStakes : kCommonStakes; }

double total(const Stakes& amounts) { return std::accumulate(amounts.begin(), amounts.end(), 0.); }

double log_gain(double stake, float payoff) { return std::log1p(stake * (payoff - 1)); }

}  // namespace

double evidence_over_all_episodes(const Payoffs& payoffs, bool is_rare) {
  if (payoffs.empty()) return 0;
  const Stakes& stakes = stakes_for(is_rare);
  // Before each run some capital joins the bet, and after it some is withdrawn: an onset and an
  // end. The capital adds up to 1, so the search is paid for.
  double joining = (1 - kFaultyFromTheStart) / payoffs.size();
  const double leaving = 0.7 / payoffs.size();
  Stakes in_play;
  in_play.fill(kFaultyFromTheStart);
  Stakes withdrawn{};
  double log_scale = 0;
  for (size_t first = 0; first < payoffs.size(); first += kRunsBetweenRescales) {
    for (size_t run = first; run < std::min(payoffs.size(), first + kRunsBetweenRescales); ++run) {
      const double gain = payoffs[run] - 1;
#pragma GCC unroll 6
      for (size_t i = 0; i < kStakeCount; ++i) {
        const double capital = (in_play[i] + joining) * (1 + stakes[i] * gain);
        withdrawn[i] += capital * leaving;
        in_play[i] = capital * (1 - leaving);
      }
    }
    if (total(in_play) < kRescaleAt) continue;
    for (size_t i = 0; i < kStakeCount; ++i) {
      in_play[i] /= kRescaleAt;
      withdrawn[i] /= kRescaleAt;
    }
    joining /= kRescaleAt;
    log_scale += std::log(kRescaleAt);
  }
  return log_scale + std::log((total(withdrawn) + total(in_play)) / kStakeCount);
}

double evidence_throughout(const Payoffs& payoffs, bool is_rare) {
  const Stakes& stakes = stakes_for(is_rare);
  const auto passes = std::count(payoffs.begin(), payoffs.end(), 0.F);
  Stakes logs;
  for (size_t i = 0; i < kStakeCount; ++i) {
    logs[i] = passes * log_gain(stakes[i], 0);
    for (const float payoff : payoffs) {
      if (payoff != 0 && payoff != 1) logs[i] += log_gain(stakes[i], payoff);
    }
  }
  const double top = *std::max_element(logs.begin(), logs.end());
  double sum = 0;
  for (const double log : logs) sum += std::exp(log - top);
  return top + std::log(sum / kStakeCount);
}

Episode worst_episode(const Payoffs& payoffs, bool is_rare) {
  Episode worst;
  double most = 0;
  for (const double stake : stakes_for(is_rare)) {
    const double loss = log_gain(stake, 0);
    double gain = 0;
    double gain_since_worst = 0;
    bool is_worst = false;
    size_t first = 0;
    for (size_t i = 0; i < payoffs.size(); ++i) {
      if (gain <= 0) {
        gain = 0;
        first = i;
      }
      const double step = payoffs[i] == 0 ? loss : log_gain(stake, payoffs[i]);
      gain += step;
      gain_since_worst += step;
      if (gain <= most) continue;
      most = gain;
      worst = {first, i + 1};
      is_worst = true;
      gain_since_worst = 0;
    }
    if (is_worst) worst.has_ended = gain_since_worst < -kEvidenceOfRecovery;
  }
  return worst;
}

}  // namespace gpuidx::suspects
