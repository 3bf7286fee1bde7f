#include "node/step_relay.h"

#include <algorithm>
#include <cstdlib>

namespace gpuidx::node {

bool StepFolder::absorb(const std::string& run, const Step& step, Time time) {
  const auto number = to_uint32(step.step_id);
  if (!number) return false;
  Tally& tally = runs_[run];
  if (++(step.has_failed() ? tally.failed : tally.succeeded) <= kApart) return false;
  if (tally.folds.empty()) tally.folding_since = time;
  const auto [place, is_new] = tally.folds.try_emplace(
      {step.gpus, step.exit_code + " " + step.worker_exit_code, step.failed_gpus}, step);
  Step& fold = place->second;
  if (is_new) {
    fold.last_step_id = step.step_id;
    return true;
  }
  // Steps that overlap end in any order.
  ++fold.count;
  if (number < to_uint32(fold.step_id)) fold.step_id = step.step_id;
  if (number > to_uint32(fold.last_step_id)) fold.last_step_id = step.step_id;
  fold.start = std::min(fold.start, step.start);
  fold.end = std::max(fold.end, step.end);
  // The failure that is shown is that of the step that names the record.
  if (fold.step_id == step.step_id) {
    fold.failed_at = step.failed_at;
    fold.failed_task = step.failed_task;
  }
  return true;
}

std::vector<Step> StepFolder::close(const std::vector<Hold>& holds, Time time) {
  std::vector<Step> closed;
  for (auto run = runs_.begin(); run != runs_.end();) {
    const bool is_running = std::any_of(holds.begin(), holds.end(),
                                        [&](const Hold& hold) { return hold.key == run->first; });
    Tally& tally = run->second;
    if (!is_running || std::abs(time - tally.folding_since) >= kLongestFold) {
      for (auto& [key, fold] : tally.folds) closed.push_back(std::move(fold));
      tally.folds.clear();
    }
    run = is_running ? std::next(run) : runs_.erase(run);
  }
  return closed;
}

std::vector<Step> StepFolder::open_folds() const {
  std::vector<Step> open;
  for (const auto& [run, tally] : runs_) {
    for (const auto& [key, fold] : tally.folds) open.push_back(fold);
  }
  return open;
}

}  // namespace gpuidx::node
