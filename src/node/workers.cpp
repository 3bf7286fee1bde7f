#include "node/workers.h"

#include <algorithm>

#include "record/run.h"

namespace gpuidx::node {
namespace {

// torchrun gives the others 30 seconds after the first death. One from before that was followed by
// a restart.
constexpr Time kLongestShutdown = kMinute;
// A step is told of only when all its tasks have ended, which may take NCCL's ten minutes.
constexpr Time kWorkerMemory = kHour;
constexpr size_t kMostWorkers = 10000;

}  // namespace

// A worker may open a small context on other cards too. One that spreads over them has no own.
std::optional<uint32_t> Workers::Worker::own_gpu() const {
  const auto most = std::max_element(
      bytes.begin(), bytes.end(), [](const auto& a, const auto& b) { return a.second < b.second; });
  for (const auto& [index, held] : bytes) {
    if (index != most->first && held >= most->second / 2) return std::nullopt;
  }
  return most->first;
}

void Workers::note_process(uint32_t pid, uint32_t jobid, uint32_t index, uint64_t bytes,
                           Time time) {
  if (workers_.size() >= kMostWorkers && workers_.count(pid) == 0) return;
  Worker& worker = workers_[pid];
  if (worker.jobid != jobid) worker = {jobid};
  worker.bytes[index] = std::max(worker.bytes[index], bytes);
  worker.seen = time;
}

void Workers::note_exit(const ProcessExit& exit) {
  const auto found = workers_.find(exit.pid);
  if (found != workers_.end() && !found->second.exit) found->second.exit = exit;
}

void Workers::explain(Step& step) const {
  const int64_t earliest = std::max(step.start * 1000, step.failed_at - kLongestShutdown * 1000);
  if (!step.has_failed() || earliest <= lost_until_ * 1000) return;
  const Indices& gpus = step.failure_gpus();
  const auto is_the_steps = [&](const auto& held) { return contains(gpus, held.first); };
  const Worker* first = nullptr;
  ProcessExit death{0, 0, step.failed_at + 1};
  for (const auto& [pid, worker] : workers_) {
    if (worker.jobid != step.jobid || !worker.exit || worker.exit->time < earliest ||
        worker.exit->time >= death.time ||
        std::none_of(worker.bytes.begin(), worker.bytes.end(), is_the_steps))
      continue;
    first = &worker;
    death = *worker.exit;
  }
  if (first == nullptr) return;
  step.worker_exit_code = format_exit_code(death.wait_status);
  step.failed_at = death.time;
  const std::optional<uint32_t> own = first->own_gpu();
  if (own && gpus.size() > 1 && contains(gpus, *own)) step.failed_gpus = {*own};
}

// A process that has left the cards may take a while to exit.
void Workers::forget_old(Time time) {
  for (auto each = workers_.begin(); each != workers_.end();) {
    const Time kept = each->second.exit ? kWorkerMemory : kLongestShutdown;
    each = std::abs(time - each->second.seen) > kept ? workers_.erase(each) : std::next(each);
  }
}

}  // namespace gpuidx::node
