#include "plugins/jobcomp/gpuidx/resize_memory.h"

#include "base/error.h"
#include "base/file.h"
#include "base/host_list.h"
#include "record/run_json.h"

namespace gpuidx {

ResizeMemory::ResizeMemory(std::string directory) : directory_(std::move(directory)) {
  try {
    for (const std::string& name : list_directory(directory_)) {
      if (const auto job = to_uint32(name)) jobs_.insert(*job);
    }
  } catch (const Error&) {
    return;  // the spool beside it fails too, and reports it
  }
}

std::optional<Run> ResizeMemory::predecessor(const Run& run) const {
  if (!remembers(run.jobid)) return std::nullopt;
  Run before = run_from_json(json::parse(read_file(path_of(run)).value_or("")));
  // A requeue renews the submit time, and so does a later job with the same id.
  if (before.submit != run.submit || before.end > run.end) return std::nullopt;
  return before;
}

void ResizeMemory::note(const Run& run) {
  if (run.state != State::kResizing) {
    if (jobs_.erase(run.jobid) != 0) remove_file(path_of(run));
    return;
  }
  jobs_.insert(run.jobid);
  make_directories(directory_);
  replace_file(path_of(run), run_facts_json(run) + "\n");
}

std::optional<GpuAllocation> gpus_kept(const Run& predecessor, const Run& run) {
  if (!predecessor.gpu_alloc || !predecessor.incomplete.empty()) return std::nullopt;
  Strings before = expand_hosts(predecessor.nodes);
  Strings after = expand_hosts(run.nodes);
  std::sort(before.begin(), before.end());
  std::sort(after.begin(), after.end());
  if (!std::includes(before.begin(), before.end(), after.begin(), after.end())) return std::nullopt;
  GpuAllocation kept;
  for (const GpuHold& hold : *predecessor.gpu_alloc) {
    if (std::binary_search(after.begin(), after.end(), hold.node)) kept.push_back(hold);
  }
  return kept;
}

}  // namespace gpuidx
