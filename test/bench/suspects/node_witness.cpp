#include "bench/suspects/node_witness.h"

#include <algorithm>

namespace gpuidx::simulation {
namespace {

constexpr double kBadCardIsFirst = 0.85;  // otherwise a peer notices, and exits sooner
constexpr double kWorkerIsSeen = 0.9;     // one that dies at once never shows on its card
constexpr double kKilledForMemory = 0.1;  // of the failures that are the user's own
constexpr double kStrayXids = 0.0005;     // of the failures on healthy cards

}  // namespace

NodeWitness::NodeWitness(World& world, uint64_t seed, unsigned extras)
    : world_(world), dice_(~seed), extras_(extras), knows_batch_(dice_.chance(0.5)) {
  world.gives_whole_nodes = (extras & kTorchrun) != 0;
  const double binding = dice_.between(0.4, 0.9);
  const double rank_zero = dice_.between(0.2, 0.8);
  for (int user = 0; user < world.users; ++user) {
    styles_.push_back({(extras & kHiddenFaults) != 0 || dice_.chance(0.85), dice_.chance(binding),
                       dice_.chance(0.4), dice_.chance(0.3), dice_.chance(0.5), dice_.chance(0.1),
                       dice_.chance(0.2) ? 1 : rank_zero,
                       dice_.chance(0.1) ? dice_.between(0, 1) : 0.01,
                       dice_.one_of({1, 1, 1, 3, 20})});
  }
  for (int node = 0; node < world.nodes; ++node) {
    clocks_.push_back(dice_.normal() * (dice_.chance(0.1) ? dice_.log_between(0.5, 30) : 0.02));
  }
  for (size_t i = 0; i < world.faults.size(); ++i) xid_share_.push_back(dice_.one_of({0., .3, .9}));
}

int NodeWitness::bad_card_of(const Job& job) const {
  return job.killed_by == 0 ? -1 : world_.faults[job.killed_by - 1].card;
}

// Ranks follow the job's cards.
size_t NodeWitness::first_rank(const Job& job, const Style& style) {
  if (job.killed_by != 0 && dice_.chance(kBadCardIsFirst)) {
    const Fault& fault = world_.faults[job.killed_by - 1];
    std::vector<size_t> ranks;
    for (size_t rank = 0; rank < job.cards.size(); ++rank) {
      const int card = job.cards[rank];
      if (fault.card < 0 ? card / world_.per_node == fault.node : card == fault.card) {
        ranks.push_back(rank);
      }
    }
    return ranks[dice_.below(ranks.size())];
  }
  if (!dice_.chance(style.on_rank_zero)) return dice_.below(job.cards.size());
  return style.dies_on_last_rank ? job.cards.size() - 1 : 0;
}

// Slurm sees the node's one task exit with 1, unless it has killed that task itself.
void NodeWitness::as_torchrun(Step& step, uint32_t first_gpu, size_t task, bool is_users_fault) {
  const bool is_seen = (extras_ & kWorkers) != 0 && dice_.chance(kWorkerIsSeen);
  const bool is_out_of_memory = is_users_fault && dice_.chance(kKilledForMemory);
  step.worker_exit_code = !is_seen ? "" : is_out_of_memory ? "0:9" : step.exit_code;
  if (step.exit_code != "0:9") step.exit_code = "1:0";
  step.failed_task = task;
  step.failed_gpus = is_seen ? Indices{first_gpu} : Indices{};
}

// `step` has its id, exit code and true times.
void NodeWitness::record_step(const Run& run, const Job& job, Step step,
                              suspects::NodeReports& reports) {
  const Style& style = styles_[job.user];
  const size_t first = first_rank(job, style);
  const double start = step.start + dice_.between(0, 1);
  const double death = step.end + dice_.between(0, 1);
  const std::string exit_code = step.exit_code;
  const double delay = dice_.log_between(0.005, 60);
  size_t rank = 0;
  for (const GpuHold& hold : run.holds()) {
    const size_t count = hold.indices.size();
    const bool is_first = first >= rank && first < rank + count;
    const size_t local = is_first ? first - rank : dice_.chance(0.5) ? 0 : dice_.below(count);
    const double clock = clocks_[job.cards[rank] / world_.per_node];
    step.node = hold.node;
    step.gpus = hold.indices;
    step.start = start + clock + dice_.between(0, 0.2);
    step.failed_at = 1000 * (death + clock + (is_first ? 0 : delay * dice_.between(0.5, 1)));
    step.exit_code = is_first ? exit_code : style.kills_peers ? "0:9" : "1:0";
    step.failed_task = rank + local;
    step.failed_gpus = style.binds_tasks && count > 1 ? Indices{hold.indices[local]} : Indices{};
    if (world_.gives_whole_nodes)
      as_torchrun(step, hold.indices[local], rank / count, is_first && job.killed_by == 0);
    reports.add(step);
    rank += count;
  }
}

void NodeWitness::raise_xids(const Job& job, suspects::NodeReports& reports) {
  const auto raise = [&](int card, uint32_t xid) {
    const Gpu gpu = {World::node_name(card / world_.per_node),
                     static_cast<uint32_t>(card % world_.per_node)};
    reports.add(HealthEvent{"sim", gpu, "", job.start + job.length - dice_.below(20), "xid", xid});
  };
  if (bad_card_of(job) >= 0 && dice_.chance(xid_share_[job.killed_by - 1])) {
    raise(bad_card_of(job), dice_.one_of({48, 79, 95}));
  }
  for (const int card : job.cards) {
    if (dice_.chance(kStrayXids)) raise(card, dice_.one_of({94, 119}));
    if (dice_.chance(0.1)) raise(card, dice_.one_of({13, 31, 43}));
  }
}

suspects::NodeReports NodeWitness::watch(Run& run, Job& job) {
  suspects::NodeReports reports;
  if ((extras_ & kSessions) != 0) {
    if (knows_batch_) run.batch = !is_in_session_;
    run.exit_code = std::to_string(job.exit_code) + ":0";
  }
  if ((extras_ & kXids) != 0 && job.failed()) raise_xids(job, reports);
  const Style& style = styles_[job.user];
  if ((extras_ & (kSteps | kHiddenFaults)) == 0 || !style.uses_srun) return reports;
  const bool is_harmless = run.state == State::kCompleted && dice_.chance(style.harmless);
  if (run.state != State::kFailed && !is_harmless) return reports;

  Step step;
  step.jobid = run.jobid;
  step.start = run.start;
  step.end = is_harmless ? run.start + dice_.below(job.length + 1) : run.end;
  step.exit_code = run.failed_step_code = std::to_string(std::max(1, job.exit_code)) + ":0";
  const bool goes_on = style.goes_on || (job.killed_by != 0 && (extras_ & kHiddenFaults) != 0);
  if (goes_on && !is_harmless) {
    run.state = State::kCompleted;
    run.exit_code = "0:0";
    if (style.has_more_to_do) job.length = std::max(job.length, job.planned);
    run.end = run.start + job.length;
  }
  for (int i = 0; (extras_ & kSteps) != 0 && i < (goes_on ? style.steps : 1); ++i) {
    step.step_id = std::to_string(i);
    record_step(run, job, step, reports);
  }
  return reports;
}

void NodeWitness::hold_sessions() {
  if ((extras_ & kSessions) == 0) return;
  is_in_session_ = true;
  const int nodes = 1 + dice_.below(4);
  const int first = dice_.below(world_.nodes - nodes + 1);
  const double killed = dice_.between(0.4, 0.9);
  for (int left = nodes * dice_.log_between(50, 1000); left > 0; --left) {
    Job job;
    job.user = dice_.below(world_.users);
    job.start = job.submit = World::kStart + dice_.below(World::kLength);
    job.length = dice_.log_between(kMinute, 8 * kHour);
    const int index = world_.per_node * std::pow(dice_.between(0, 1), 2);
    job.cards = {(first + dice_.below(nodes)) * world_.per_node + index};
    // One that is left in good order ends as its last command did.
    job.exit_code = dice_.chance(killed) ? 137 : dice_.one_of({0, 0, 0, 0, 0, 0, 1, 130});
    if (job.failed()) job.state = "FAILED";
    world_.record(job);
  }
}

}  // namespace gpuidx::simulation
