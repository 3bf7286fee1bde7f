#include "analysis/suspects/expectation.h"

#include <algorithm>
#include <unordered_map>

namespace gpuidx::suspects {
namespace {

constexpr Time kBurstGap = kHour;
constexpr size_t kSamples = 30000;
constexpr size_t kSampledPlacements = 600000;
constexpr int kNeighbours = 8;  // on each side, among the user's runs
constexpr int kNeighbourReach = 32;
constexpr size_t kLookAhead = 16;

// What holds until the history says otherwise: a run fares like its pool, user, name and batch.
constexpr Features kPriorWeights = {0, 1, 1, 0.5, 0.8, 0.5, 0.6, 0.6, 0.6};

float shrunk(float failures, float runs, float prior, float strength) {
  return std::clamp((failures + strength * prior) / (runs + strength), 0.002F, 0.998F);
}

uint32_t size_class(uint32_t gpus) { return (gpus > 1) + (gpus > 2) + (gpus > 4) + (gpus > 8); }

// Spreads a sample evenly without following any period in the jobs.
uint32_t scramble(uint32_t number) { return (number * 0x9E3779B97F4A7C15ULL) >> 40; }

}  // namespace

size_t band_of(float chance) {
  constexpr std::array<float, kBands - 1> kEdges = {0.02, 0.04, 0.08, 0.15, 0.3, 0.55, 0.85};
  return std::upper_bound(kEdges.begin(), kEdges.end(), chance) - kEdges.begin();
}

Expectation::Expectation(const Topology& topology)
    : topology_(topology),
      trials_(topology.history.trials),
      groups_(new Groups[trials_.size()]),
      first_of_user_(topology.history.users.texts().size() + 1),
      bursts_(topology.history.users.texts().size()) {
  group_trials();
  briefs_.reserve(trials_.size());
  for (const Trial& trial : trials_) {
    briefs_.push_back({static_cast<uint32_t>(trial.start / kMinute),
                       static_cast<uint16_t>(trial.stem + trial.gpu_count), trial.failed, false});
    first_of_user_[trial.user + 1] = briefs_.size();
  }
  for (uint32_t trial = 0; trial < trials_.size(); ++trial) {
    if (!topology.is_removed[trial]) tally(trial, 1);
  }
  learn();
}

void Expectation::group_trials() {
  struct Numbering {
    std::unordered_map<uint64_t, uint32_t> numbers;
    uint64_t last_key = UINT64_MAX;
    uint32_t last_number = 0;
  };
  std::array<Numbering, kLikenesses> numberings;
  uint32_t groups = 0;
  for (size_t i = 0; i < trials_.size(); ++i) {
    const Trial& trial = trials_[i];
    if (i > 0 && trial.user != trials_[i - 1].user) {
      std::fill(numberings.begin() + kUser, numberings.end(), Numbering());
    }
    const std::array<uint64_t, kLikenesses> keys = {
        trial.pool, trial.pool * 8ULL + size_class(trial.gpu_count),
        0,          trial.pool,
        trial.stem, trial.name,
        trial.batch};
    for (size_t likeness = 0; likeness < kLikenesses; ++likeness) {
      Numbering& numbering = numberings[likeness];
      if (keys[likeness] != numbering.last_key) {
        const auto [entry, is_new] = numbering.numbers.try_emplace(keys[likeness], groups);
        groups += is_new;
        numbering.last_key = entry->first;
        numbering.last_number = entry->second;
      }
      groups_[i][likeness] = numbering.last_number;
    }
  }
  counts_.resize(groups);
}

void Expectation::tally(uint32_t trial, int sign) {
  const int failures = briefs_[trial].failed ? sign : 0;
  for (const uint32_t group : groups_[trial]) {
    counts_[group].runs += sign;
    counts_[group].failures += failures;
  }
  total_.runs += sign;
  total_.failures += failures;
  briefs_[trial].is_known = sign > 0;
}

void Expectation::walk(const Unit& unit, bool remembers, const Step& step) {
  // A unit's trials lie far apart. Fetching ahead hides the wait for memory.
  for (const uint32_t trial : unit.trials) bursts_[trials_[trial].user] = {};
  for (size_t i = 0; i < unit.trials.size(); ++i) {
    if (i + kLookAhead < unit.trials.size()) {
      __builtin_prefetch(&groups_[unit.trials[i + kLookAhead]]);
      __builtin_prefetch(&briefs_[unit.trials[i + kLookAhead]]);
    }
    if (i + kLookAhead / 2 < unit.trials.size()) {
      const auto& groups = groups_[unit.trials[i + kLookAhead / 2]];
      for (const Likeness likeness : {kName, kBatch})
        __builtin_prefetch(&counts_[groups[likeness]]);
    }
    tally(unit.trials[i], -1);
  }
  for (size_t position = 0; position < unit.trials.size(); ++position) {
    const uint32_t number = unit.trials[position];
    const Trial& trial = trials_[number];
    Burst& burst = bursts_[trial.user];
    if (trial.batch != burst.batch && trial.start > burst.end + kBurstGap) burst = {};
    step(position, number, burst);
    if (!remembers) continue;
    tally(number, 1);
    burst = {!trial.failed, trial.failed ? burst.streak + 1 : 0, std::max(burst.end, trial.end),
             trial.batch};
  }
  if (remembers) return;
  for (const uint32_t trial : unit.trials) tally(trial, 1);
}

// The user's runs just before and after this one, which stand in for an experiment where names and
// array ids do not tell. Writes ten features.
void Expectation::add_neighbours(uint32_t trial, float usual, float* features) const {
  const Brief& run = briefs_[trial];
  const uint32_t user = trials_[trial].user;
  struct Sum {
    float runs = 0;
    float failures = 0;
  } close, wide, alike;
  for (const int direction : {-1, 1}) {
    float nearest = 0;
    float nearest_alike = 0;
    int found = 0;
    for (int distance = 1; distance <= kNeighbourReach && found < kNeighbours; ++distance) {
      const uint32_t at = trial + direction * distance;
      if (at < first_of_user_[user] || at >= first_of_user_[user + 1]) break;
      const Brief& other = briefs_[at];
      if (!other.is_known) continue;
      const float minutes = std::abs(static_cast<int32_t>(other.minute - run.minute));
      const auto add = [&](Sum& sum, float weight) {
        sum.runs += weight;
        sum.failures += other.failed * weight;
      };
      const float nearness = 240 / (240 + minutes);
      add(wide, nearness);
      add(close, 10 / (10 + minutes));
      if (++found == 1) nearest = nearness * (other.failed - usual);
      if (other.kind != run.kind) continue;
      add(alike, nearness);
      if (nearest_alike == 0) nearest_alike = nearness * (other.failed - usual);
    }
    *features++ = nearest;
    *features++ = nearest_alike;
  }
  const float base = logit(usual);
  for (const Sum& sum : {close, wide, alike}) {
    const float rate = shrunk(sum.failures, sum.runs, usual, 0.5);
    *features++ = logit(rate) - base;
    *features++ = 4 * (rate * rate - usual * usual);
  }
}

Features Expectation::features_of(uint32_t trial, const Burst& burst) const {
  const auto rate = [&](Likeness likeness, float prior, float strength) {
    const Count& count = counts_[groups_[trial][likeness]];
    return shrunk(count.failures, count.runs, prior, strength);
  };
  const float overall = shrunk(total_.failures, total_.runs, 0.25, 4);
  const float pool = rate(kPool, overall, 20);
  const float shape = rate(kShape, pool, 50);
  const float user = rate(kUser, overall, 6);
  const float user_pool = rate(kUserPool, user, 12);
  const float stem = rate(kStem, user_pool, 4);
  const float name = rate(kName, stem, 3);
  const float batch = rate(kBatch, name, 1);
  const std::array<float, 8> logits = {logit(overall),   logit(pool), logit(shape), logit(user),
                                       logit(user_pool), logit(stem), logit(name),  logit(batch)};
  const bool is_in_batch = counts_[groups_[trial][kBatch]].runs > 0;
  Features features = {1,
                       logits[0],
                       logits[1] - logits[0],
                       logits[2] - logits[1],
                       logits[3] - logits[0],
                       logits[4] - logits[3],
                       logits[5] - logits[4],
                       logits[6] - logits[5],
                       logits[7] - logits[6],
                       4 * (batch * batch - name * name),
                       static_cast<float>(is_in_batch),
                       static_cast<float>(burst.streak > 0),
                       static_cast<float>(burst.streak > 1),
                       static_cast<float>(burst.last_passed)};
  add_neighbours(trial, user, &features[14]);
  return features;
}

void Expectation::learn() {
  size_t placements = 0;
  for (const Unit& unit : topology_.units) placements += unit.trials.size();
  const size_t node_stride = 1 + placements / kSampledPlacements;
  const size_t trial_stride = 1 + 2 * total_.runs / node_stride / kSamples;
  std::vector<Sample> samples;
  for (const Unit& unit : topology_.units) {
    if (unit.node % node_stride != 0) continue;
    walk(unit, true, [&](size_t position, uint32_t trial, const Burst& burst) {
      // A large job is on many cards, and must not weigh more for that.
      const size_t stride = trial_stride * (unit.index ? trials_[trial].gpu_count : 1);
      if (scramble(trial + position) % stride != 0) return;
      samples.push_back({features_of(trial, burst), trials_[trial].failed});
    });
  }
  weights_ = fit_logistic(samples, kPriorWeights);

  // A failure that was thought unlikely weighs most, so small chances must be right too.
  std::array<float, kBands> observed;
  observed.fill(3);
  std::array<float, kBands> predicted = observed;
  for (const Sample& sample : samples) {
    const float chance = predict(weights_, sample.features);
    observed[band_of(chance)] += sample.failed;
    predicted[band_of(chance)] += chance;
  }
  for (size_t band = 0; band < kBands; ++band) correction_[band] = observed[band] / predicted[band];
}

float Expectation::chance_of(uint32_t trial, const Burst& burst) const {
  const float chance = predict(weights_, features_of(trial, burst));
  return std::min(1.F, chance * correction_[band_of(chance)]);
}

// After k failures in a row the next has a chance of k/(k+1), so a broken experiment adds only a
// factor of k to its first failure. Tasks of the same batch that passed elsewhere loosen this.
float Expectation::repeat_bound(uint32_t trial, const Burst& burst) const {
  if (burst.streak == 0) return 0;
  const Count& batch = counts_[groups_[trial][kBatch]];
  const int passed = burst.batch == trials_[trial].batch ? batch.runs - batch.failures : 0;
  return burst.streak / (burst.streak + 1.F + std::min(passed, 4));
}

std::vector<Chance> Expectation::of_failures(const Unit& unit) {
  std::vector<Chance> chances;
  walk(unit, true, [&](size_t, uint32_t trial, const Burst& burst) {
    if (trials_[trial].failed)
      chances.push_back({chance_of(trial, burst), repeat_bound(trial, burst)});
  });
  return chances;
}

double Expectation::expected_failures(const Unit& unit, size_t first, size_t last) {
  double sum = 0;
  walk(unit, false, [&](size_t position, uint32_t trial, const Burst& burst) {
    if (position >= first && position < last) sum += chance_of(trial, burst);
  });
  return sum;
}

}  // namespace gpuidx::suspects
