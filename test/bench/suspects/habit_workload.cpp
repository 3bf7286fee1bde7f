#include <algorithm>

#include "bench/suspects/world.h"

namespace gpuidx::simulation {
namespace {

struct Habits {
  double spread;      // of failure odds between users, days and sittings
  double base;        // log odds of failing
  double stickiness;  // the chance of landing where the last job did
  double low_indices;
  double wide_share;
  double sitting_size;
};

int draw_first_card(World& world, const Habits& habits, int pool) {
  int node = 0;
  do {
    node = world.nodes * std::pow(world.dice.between(0, 1), 1.3);
  } while (pool >= 0 && world.pool_of(node) != pool);
  const int index = world.per_node * std::pow(world.dice.between(0, 1), habits.low_indices);
  return node * world.per_node + index;
}

std::vector<int> draw_cards(World& world, int first, int count) {
  std::set<int> cards = {first};
  const int node_start = first - first % world.per_node;
  while (static_cast<int>(cards.size()) < std::min(count, world.per_node)) {
    cards.insert(node_start + world.dice.below(world.per_node));
  }
  while (static_cast<int>(cards.size()) < count) {
    const int other = world.dice.below(world.nodes) * world.per_node;
    for (int index = 0; index < world.per_node; ++index) cards.insert(other + index);
  }
  return {cards.begin(), cards.end()};
}

int draw_width(World& world, const Habits& habits) {
  if (world.gives_whole_nodes) return world.per_node * world.dice.one_of({1, 1, 2, 4});
  return world.dice.chance(habits.wide_share) ? world.dice.one_of({2, 2, 2, 4, 4, 8, 32}) : 1;
}

void run_user(World& world, const Habits& habits, int user, double runs, int& experiments) {
  Dice& dice = world.dice;
  const double own_odds = habits.base + 0.6 * habits.spread * dice.normal();
  const int pool = dice.chance(0.3) ? dice.below(world.pools) : -1;
  const int home = draw_first_card(world, habits, pool);
  const bool is_homely = dice.chance(world.scenario == Scenario::kOneUser ? 0.3 : 0.04);
  const double at_home = is_homely ? dice.one_of({0.3, 0.9, 1.}) : 0;
  const double length = dice.log_between(10 * kMinute, 6 * kHour);
  const double pause = World::kLength * (habits.sitting_size + 0.5) / runs;
  double mood = 0;
  for (Time time = dice.exponential(pause); time < World::kLength;) {
    Job job;
    job.user = user;
    job.experiment = ++experiments;
    const int size = 1 + dice.exponential(habits.sitting_size * dice.one_of({0.1, 0.4, 2.5}));
    const bool is_array = size > 3 && dice.chance(0.5);
    const int gpus = draw_width(world, habits);
    const bool stays_home = dice.chance(at_home);
    const double odds = own_odds + mood + habits.spread * dice.normal() + 0.2 * std::log(gpus);
    int card = stays_home ? home : draw_first_card(world, habits, pool);
    job.start = job.submit = World::kStart + time;
    for (int task = 0; task < size && job.start < World::kStart + World::kLength; ++task) {
      Job next = job;
      next.array_id = is_array ? job.experiment : 0;
      next.task = task;
      next.length = 10 + length * std::exp(0.8 * dice.normal());
      next.cards = draw_cards(world, card, gpus);
      if (dice.chance(1 / (1 + std::exp(-odds)))) world.spoil(next);
      world.play(next);
      if (!stays_home && !dice.chance(habits.stickiness))
        card = draw_first_card(world, habits, pool);
      job.start += is_array ? dice.below(120) : std::min(next.length, kHour) + dice.below(kHour);
      if (!is_array) job.submit = job.start;
    }
    const Time gap = dice.exponential(pause);
    const double kept = std::exp(-gap / (2. * kDay));
    mood = kept * mood + std::sqrt(1 - kept * kept) * 0.5 * habits.spread * dice.normal();
    time += gap;
  }
}

}  // namespace

void run_habit_workload(World& world) {
  Dice& dice = world.dice;
  const double spread = dice.between(0.6, 2.5);
  const Habits habits = {spread,
                         dice.between(-1.1, -0.6) * std::sqrt(1 + 0.6 * spread * spread),
                         dice.between(0, 0.5),
                         dice.between(1, 2),
                         world.is_wide() ? 1 : dice.between(0.05, 0.4),
                         dice.log_between(1.5, 12)};
  std::vector<double> weights(world.users);
  double total = 0;
  for (double& weight : weights) total += weight = std::exp(1.1 * dice.normal());
  std::sort(weights.rbegin(), weights.rend());
  int experiments = 0;
  for (int user = 0; user < world.users; ++user) {
    run_user(world, habits, user, world.runs * weights[user] / total, experiments);
  }
}

}  // namespace gpuidx::simulation
