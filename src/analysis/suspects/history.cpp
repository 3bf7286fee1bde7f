#include "analysis/suspects/history.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/host_list.h"

namespace gpuidx::suspects {
namespace {

uint32_t stem_hash(std::string name) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  name.erase(std::remove_if(name.begin(), name.end(), is_digit), name.end());
  return stable_hash(name);
}

void identify(const Run& run, Trial& trial) {
  trial.job = run.jobid;
  if (run.array_job_id && run.array_task_id) {
    trial.job = *run.array_job_id;
    trial.part = *run.array_task_id;
    trial.separator = '_';
  } else if (run.het_job_id != 0) {
    trial.job = run.het_job_id;
    trial.part = run.het_job_offset;
    trial.separator = '+';
  }
  // Job ids stay below 2^27, so they do not meet times.
  const uint32_t parent = run.array_job_id.value_or(run.het_job_id);
  trial.batch = parent != 0 ? parent : run.submit != 0 ? run.submit : run.start;
  trial.name = stable_hash(run.job_name);
  trial.stem = stem_hash(run.job_name);
}

}  // namespace

void for_each_place(const Run& run,
                    const std::function<void(const std::string&, uint32_t)>& visit) {
  bool has_total = !run.gpu_alloc;
  for (const GpuHold& hold : run.holds()) {
    for (const uint32_t index : hold.indices) visit(hold.node, index);
    if (hold.indices.empty() && !hold.node.empty()) visit(hold.node, kUnknownIndex);
    has_total |= hold.node.empty();
  }
  if (!has_total) return;
  for (const std::string& node : expand_hosts(run.nodes)) visit(node, kUnknownIndex);
}

uint32_t Dictionary::number(const std::string& text) {
  const auto [entry, is_new] = numbers_.try_emplace(text, texts_.size());
  if (is_new) texts_.push_back(text);
  return entry->second;
}

std::string Trial::label() const {
  return separator == '\0' ? std::to_string(job)
                           : std::to_string(job) + separator + std::to_string(part);
}

void History::add(const Run& run, const NodeReports& reports) {
  const Outcome outcome = reports.outcome_of(run, failure_states_);
  if (outcome.result == Result::kIgnored || run.start == 0) return;
  Trial trial;
  trial.first_gpu = held.size();
  for_each_place(run, [&](const std::string& node, uint32_t index) {
    const bool is_same = held.size() > trial.first_gpu && nodes.texts()[held.back().node] == node;
    held.push_back({is_same ? held.back().node : nodes.number(node), index});
    indices.resize(nodes.texts().size());
    Indices& known = indices[held.back().node];
    const auto at = std::lower_bound(known.begin(), known.end(), index);
    if (at == known.end() || *at != index) known.insert(at, index);
  });
  trial.gpu_count = held.size() - trial.first_gpu;
  if (trial.gpu_count == 0) return;
  trial.start = run.start;
  trial.end = outcome.end;
  trial.failed = outcome.result == Result::kFailed;
  const bool has_only_id = run.username.empty() && run.user_id;
  trial.user = users.number(has_only_id ? std::to_string(*run.user_id) : run.username);
  trial.pool = pools.number(run.partition + '/' + (run.holds().empty() ? "" : run.holds()[0].type) +
                            (run.batch == false ? "/interactive" : ""));
  if (trial.failed) {
    trial.ending = endings.number(outcome.ending);
    note_clues(outcome, trial);
  }
  identify(run, trial);
  trials.push_back(trial);
}

void History::note_clues(const Outcome& outcome, Trial& trial) {
  trial.in_step = outcome.in_step;
  trial.was_killed = outcome.was_killed;
  trial.is_alarmed = !outcome.alarms.empty();
  const auto slots_among = [&](const std::vector<Gpu>& list) {
    const std::set<Gpu> gpus(list.begin(), list.end());
    std::vector<Slot*> slots;
    for (size_t i = trial.first_gpu; i < held.size() && !gpus.empty(); ++i) {
      if (gpus.count({nodes.texts()[held[i].node], held[i].index}) != 0) slots.push_back(&held[i]);
    }
    return slots;
  };
  for (const HealthEvent& alarm : outcome.alarms) {
    for (Slot* slot : slots_among({alarm.gpu})) slot->is_alarmed = true;
  }
  for (const Hint& hint : outcome.hints) {
    const std::vector<Slot*> slots = slots_among(hint.gpus);
    if (slots.empty() || slots.size() == trial.gpu_count) continue;
    ++trial.hints;
    trial.rank_zero_hints += hint.is_rank_zero;
    for (Slot* slot : slots) {
      ++slot->hints;
      slot->rank_zero_hints += hint.is_rank_zero;
    }
  }
}

void History::sort() {
  const Strings names = std::exchange(users, {}).texts();
  for (const std::string& name : std::set(names.begin(), names.end())) users.number(name);
  std::vector<uint32_t> rank;
  rank.reserve(names.size());
  for (const std::string& name : names) rank.push_back(users.number(name));
  for (Trial& trial : trials) trial.user = rank[trial.user];
  std::sort(trials.begin(), trials.end(), [](const Trial& a, const Trial& b) {
    return std::tie(a.user, a.start, a.job, a.part, a.end) <
           std::tie(b.user, b.start, b.job, b.part, b.end);
  });
}

}  // namespace gpuidx::suspects
