#include <algorithm>
#include <deque>
#include <queue>

#include "bench/suspects/world.h"

namespace gpuidx::simulation {
namespace {

struct Submitter {
  double weight;
  double broken;  // the share of experiments that start out broken
  double flaky;   // the share of sound jobs that fail anyway
  double length;
  int pool;         // -1 for any
  int pinned_node;  // -1 for none
  int pinned_card;
};

struct Request {
  Job job;
  int gpus = 1;
  double failing = 0;
  int retries = 0;
};

class QueueWorkload {
 public:
  explicit QueueWorkload(World& world)
      : world_(world),
        dice_(world.dice),
        placement_(dice_.below(3)),
        array_share_(dice_.between(0.03, 0.2)),
        wide_share_(world.is_wide() ? 1 : dice_.between(0.1, 0.5)),
        free_at_(world.gpus()) {
    const double skew = dice_.between(0.3, 1.1);
    const double broken = dice_.between(0.12, 0.3);
    const double flaky = dice_.between(0.04, 0.2);
    const double pinned = world.scenario == Scenario::kOneUser ? 0.2 : 0.03;
    for (int user = 0; user < world.users; ++user) {
      const bool is_pinned = user > 2 && dice_.chance(pinned);
      submitters_.push_back({std::pow(user + 2, -skew), std::min(0.9, dice_.exponential(broken)),
                             std::min(0.7, dice_.exponential(flaky)),
                             std::exp(0.7 * dice_.normal()),
                             dice_.chance(0.5) ? dice_.below(world.pools) : -1,
                             is_pinned ? dice_.below(world.nodes) : -1,
                             is_pinned && dice_.chance(0.5) ? dice_.below(world.per_node) : -1});
      total_weight_ += submitters_.back().weight;
    }
  }

  void run() {
    while (requests_.size() < world_.runs * 0.85) submit_experiment();
    double demand = 0;
    for (const Request& request : requests_) demand += request.gpus * request.job.length;
    const double scale = dice_.between(0.5, 1.05) * world_.gpus() * World::kLength / demand;
    for (size_t i = 0; i < requests_.size(); ++i) {
      Job& job = requests_[i].job;
      job.length = std::clamp<Time>(job.length * scale, 20, 3 * kDay);
      due_.emplace(-job.submit, -i);
    }
    while (!due_.empty() && -due_.top().first < World::kStart + World::kLength) {
      const auto [time, number] = due_.top();
      due_.pop();
      try_to_start(-number, -time);
    }
  }

 private:
  void submit_experiment() {
    Request request;
    Job& job = request.job;
    for (double lot = dice_.between(0, total_weight_);
         (lot -= submitters_[job.user].weight) > 0 && job.user + 1 < world_.users;) {
      ++job.user;
    }
    const Submitter& user = submitters_[job.user];
    job.experiment = ++experiments_;
    job.submit = World::kStart + dice_.below(30) * kDay +
                 static_cast<Time>(14 * kHour + 4 * kHour * dice_.normal() + kDay) % kDay;
    const bool is_array = user.pinned_node < 0 && dice_.chance(array_share_);
    if (user.pinned_card < 0 && dice_.chance(wide_share_)) {
      request.gpus = is_array ? 2 : dice_.one_of({2, 2, 2, 3, 4, 4, 8, 16});
      if (user.pinned_node >= 0) request.gpus = std::min(request.gpus, world_.per_node);
    }
    if (world_.gives_whole_nodes)
      request.gpus =
          world_.per_node * (is_array || user.pinned_node >= 0 ? 1 : dice_.one_of({1, 1, 2, 4}));
    const bool is_broken = dice_.chance(user.broken);
    request.failing = is_broken ? dice_.one_of({1., 1., 0.9, 0.5}) : user.flaky;
    request.retries = is_array ? 0 : dice_.one_of({0, 1, 3, 12});
    const double length = 1000 * user.length * std::exp(dice_.normal()) * (is_array ? 0.5 : 1);
    const int tasks = is_array ? dice_.log_between(3, 150) : 1;
    for (job.task = 0; static_cast<int>(job.task) < tasks; ++job.task) {
      job.array_id = is_array ? job.experiment : 0;
      job.length = 1 + length * dice_.between(0.8, 1.2);
      requests_.push_back(request);
    }
  }

  // Takes free cards from the node, lowest first. Returns when it could next have enough.
  Time take(int node, const Request& request, Time now, std::vector<int>& cards) const {
    const int wanted = std::min(request.gpus, world_.per_node);
    const int only = submitters_[request.job.user].pinned_card;
    const size_t before = cards.size();
    Time next = kEndOfTime;
    for (int index = 0; index < world_.per_node; ++index) {
      const int card = node * world_.per_node + index;
      if (only >= 0 && index != only) continue;
      if (free_at_[card] > now) {
        next = std::min(next, free_at_[card]);
        continue;
      }
      cards.push_back(card);
      if (static_cast<int>(cards.size() - before) == wanted) return now;
    }
    cards.resize(before);
    return next;
  }

  void try_to_start(size_t number, Time now) {
    Request request = requests_[number];
    const Submitter& user = submitters_[request.job.user];
    std::vector<int>& cards = request.job.cards;
    const int first = user.pinned_node >= 0 ? user.pinned_node
                      : placement_ == 0     ? 0
                      : placement_ == 1     ? dice_.below(world_.nodes)
                                            : last_node_;
    Time next = kEndOfTime;
    for (int i = 0; i < (user.pinned_node >= 0 ? 1 : world_.nodes); ++i) {
      const int node = (first + i) % world_.nodes;
      if (user.pinned_node < 0 && user.pool >= 0 && world_.pool_of(node) != user.pool) continue;
      next = std::min(next, take(node, request, now, cards));
      if (static_cast<int>(cards.size()) < request.gpus) continue;
      last_node_ = node;
      return start(request, now);
    }
    // Waiting jobs look again less and less often, which keeps a long queue cheap.
    const Time pause = dice_.between(0, 120 + now - request.job.submit);
    due_.emplace(-(std::max(next, now + 1) + pause), -number);
  }

  void start(Request request, Time now) {
    Job job = request.job;
    std::sort(job.cards.begin(), job.cards.end());
    job.start = now;
    if (dice_.chance(request.failing)) world_.spoil(job);
    world_.play(job);
    for (const int card : job.cards) free_at_[card] = now + job.length + 1;
    if (!job.failed() || request.retries-- == 0) return;
    if (dice_.chance(0.25)) request.failing = submitters_[job.user].flaky;
    request.job.cards.clear();
    request.job.submit = now + job.length + dice_.log_between(10, 3 * kHour);
    due_.emplace(-request.job.submit, -requests_.size());
    requests_.push_back(request);
  }

  World& world_;
  Dice& dice_;
  int placement_;  // the first node with room, any, or the next after the last
  double array_share_;
  double wide_share_;
  std::vector<Time> free_at_;
  std::vector<Submitter> submitters_;
  double total_weight_ = 0;
  int experiments_ = 0;
  int last_node_ = 0;
  std::deque<Request> requests_;
  std::priority_queue<std::pair<Time, int64_t>> due_;  // negated, for the earliest first
};

}  // namespace

void run_queue_workload(World& world) { QueueWorkload(world).run(); }

}  // namespace gpuidx::simulation
