#include "bench/suspects/world.h"

#include <algorithm>

namespace gpuidx::simulation {
namespace {

void kill(Job& job, Time after, int exit_code, bool is_node_failure) {
  job.planned = std::max(job.planned, job.length);
  job.killed_by = 0;
  job.length = after;
  job.state = is_node_failure ? "NODE_FAIL" : "FAILED";
  job.exit_code = exit_code;
}

}  // namespace

World::World(uint64_t seed, Scenario scenario, int runs, int gpus, RunSink sink)
    : dice(seed),
      scenario(scenario),
      runs(runs),
      per_node(dice.one_of({4, 8, 8})),
      nodes(gpus / per_node),
      pools(dice.one_of({1, 2, 3, 6})),
      users(dice.log_between(20, 300) * std::sqrt(gpus / 512.)),
      sink_(std::move(sink)),
      early_failures_(dice.between(0, 0.9)),
      stray_node_failures_(dice.one_of({0., 0.001, 0.005})),
      naming_(dice.below(4)),
      has_arrays_(dice.chance(0.6)),
      has_exit_codes_(dice.chance(0.6)),
      has_submit_times_(dice.chance(0.6)) {
  for (int pool = 0; pool < pools; ++pool) {
    pool_failures_.push_back(dice.chance(0.4) ? dice.between(0, 0.2) : 0);
  }
  const bool is_faulty = scenario >= Scenario::kCards;
  int outages = scenario == Scenario::kOutages ? 1 + dice.below(5) : is_faulty * dice.below(3);
  while (outages-- > 0) plant_outage();
  // Any cluster loses a node now and then.
  for (int crashes = dice.below(6); crashes > 0; --crashes) {
    const Time time = kStart + dice.below(kLength);
    outages_.push_back({{time, time}, std::vector<bool>(nodes), 1, true, true});
    outages_.back().nodes[dice.below(nodes)] = true;
  }
  for (int left = scenario == Scenario::kOneUser ? 3 : 0; left > 0; --left) {
    quirks_.push_back({dice.below(6), dice.below(gpus / 2), {kStart + dice.below(kLength)}});
  }
  for (int left = is_faulty ? 1 + dice.below(4) : 0; left > 0; --left) {
    plant_fault(scenario == Scenario::kNodes && faults.size() % 2 == 0);
  }
}

void World::plant_fault(bool whole_node) {
  Fault fault;
  const auto is_taken = [&](const Fault& other) { return other.node == fault.node; };
  do {
    fault.node = dice.below(nodes);
  } while (std::any_of(faults.begin(), faults.end(), is_taken));
  if (!whole_node) fault.card = fault.node * per_node + dice.below(per_node);
  fault.window.from = kStart + (dice.chance(0.25) ? 0 : dice.below(kLength * 0.9));
  if (dice.chance(0.35)) fault.window.to = fault.window.from + dice.log_between(kDay, 15 * kDay);
  fault.manner = static_cast<Fault::Manner>(dice.below(whole_node ? 4 : 3));
  fault.strength = dice.chance(0.2) ? 1 : dice.between(0.1, 0.95);
  fault.exit_code = dice.one_of({0, 0, 134});
  for (Time time = fault.window.from; time < std::min(fault.window.to, kStart + kLength);) {
    fault.crashes.push_back(time);
    time += 1 + dice.exponential(6 * kHour / fault.strength);
  }
  faults.push_back(std::move(fault));
}

void World::plant_outage() {
  const Time from = kStart + dice.below(kLength);
  Outage outage{{from, from + static_cast<Time>(dice.log_between(5 * kMinute, 4 * kDay))},
                std::vector<bool>(nodes),
                dice.chance(0.5) ? 1 : dice.between(0.3, 1),
                dice.chance(0.6),
                dice.chance(0.2)};
  const int size = dice.chance(0.4) ? nodes : dice.log_between(4, nodes / 2.);
  const int first = dice.below(nodes - size + 1);
  const bool is_scattered = size < nodes && dice.chance(0.3);
  for (int i = 0; i < size; ++i) outage.nodes[is_scattered ? dice.below(nodes) : first + i] = true;
  outages_.push_back(std::move(outage));
}

int World::usual_exit_code(int user) {
  return dice.chance(0.6) ? 1 : dice.chance(0.6) ? 2 + user % 5 : dice.one_of({134, 137, 139});
}

void World::spoil(Job& job) {
  const Time after =
      dice.chance(early_failures_) ? dice.log_between(2, 400) : dice.between(1, job.length);
  kill(job, std::min(after, job.length), usual_exit_code(job.user), false);
}

void World::strike(const Outage& outage, Job& job) {
  const auto is_hit = [&](int card) { return outage.nodes[card / per_node]; };
  if (!outage.window.touches(job.start, job.start + (outage.kills_running ? job.length : 0)))
    return;
  if (std::none_of(job.cards.begin(), job.cards.end(), is_hit)) return;
  if (!dice.chance(outage.strength)) return;
  const Time after = std::max<Time>(0, outage.window.from - job.start) + 1 + dice.below(45);
  kill(job, std::min(after, job.length), 1, outage.is_node_failure);
}

void World::strike(Fault& fault, Job& job) {
  const auto is_hit = [&](int card) {
    return fault.card < 0 ? card / per_node == fault.node : card == fault.card;
  };
  if (!fault.window.touches(job.start, job.start + job.length)) return;
  if (std::none_of(job.cards.begin(), job.cards.end(), is_hit)) return;
  Time time = std::max(job.start, fault.window.from);
  if (fault.manner == Fault::kCrashes) {
    const auto next = std::upper_bound(fault.crashes.begin(), fault.crashes.end(), job.start);
    time = next == fault.crashes.end() ? kEndOfTime : *next;
  } else if (fault.manner == Fault::kByTheHour) {
    time += dice.exponential(2 * kHour / fault.strength);
  } else if (job.start < fault.window.from || !dice.chance(fault.strength)) {
    return;
  } else {
    time += fault.manner == Fault::kAtOnce ? dice.log_between(2, 200) : dice.between(0, job.length);
  }
  if (time >= job.start + job.length || time > fault.window.to) return;
  if (!job.failed()) {
    ++fault.kills;
    fault.victims.insert(job.user);
  }
  kill(job, time - job.start + 1,
       fault.exit_code != 0 ? fault.exit_code : usual_exit_code(job.user),
       fault.manner == Fault::kCrashes);
  job.killed_by = 1 + (&fault - faults.data());
}

void World::play(Job& job) {
  if (!job.failed() && dice.chance(pool_failures_[pool_of(job.cards[0] / per_node)])) spoil(job);
  if (dice.chance(stray_node_failures_)) kill(job, dice.between(1, job.length), 1, true);
  for (const Quirk& quirk : quirks_) {
    if (job.user != quirk.user || job.start < quirk.window.from) continue;
    if (contains(job.cards, quirk.card)) spoil(job);
  }
  for (const Outage& outage : outages_) strike(outage, job);
  for (Fault& fault : faults) strike(fault, job);
  if (!job.failed() && dice.chance(0.08)) job.state = dice.one_of({"CANCELLED", "TIMEOUT"});
  record(job);
}

void World::record(Job& job) {
  Run run;
  run.cluster = "sim";
  run.jobid = ++next_jobid_;
  if (has_arrays_ && job.array_id != 0) {
    run.array_job_id = job.array_id;
    run.array_task_id = job.task;
  }
  run.job_name = naming_ == 0   ? "job"
                 : naming_ == 1 ? "run" + std::to_string(run.jobid)
                                : "exp" + std::to_string(job.experiment);
  run.username = "u" + std::to_string(job.user);
  run.state = RunState(job.state);
  if (has_exit_codes_) run.exit_code = std::to_string(job.exit_code) + ":0";
  if (has_submit_times_) run.submit = job.submit;
  run.start = job.start;
  run.end = job.start + job.length;
  run.partition = "gpu";
  GpuAllocation& holds = run.gpu_alloc.emplace();
  for (const int card : job.cards) {
    const std::string node = node_name(card / per_node);
    if (holds.empty() || holds.back().node != node) {
      holds.emplace_back().node = node;
      holds.back().type = "t" + std::to_string(pool_of(card / per_node));
    }
    holds.back().indices.push_back(card % per_node);
  }
  sink_(run, job);
}

}  // namespace gpuidx::simulation
