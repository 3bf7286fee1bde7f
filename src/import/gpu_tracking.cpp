#include "import/gpu_tracking.h"

#include "import/copies.h"

namespace gpuidx {
namespace {

// Shards and MPS are parts of GPUs. The number is Slurm's id for mps.
constexpr std::string_view kSignsOfGpus[] = {"gpu", "shard", "mps", "7565421"};

std::string resource_key(const Run& run, bool of_tres) {
  return std::string(of_tres ? "tres" : "gres") + (run.source == "filetxt" ? "_req" : "_alloc");
}

std::optional<std::string_view> resource_list(const Run& run, bool of_tres) {
  if (const std::string* list = run.find_carried(resource_key(run, of_tres))) return *list;
  // The stock plugin left an empty gres_alloc out, in the days when it wrote no TRES.
  const bool has_tres =
      run.find_carried("tres_req") != nullptr || run.find_carried("tres_alloc") != nullptr;
  if (!of_tres && run.source == "stock" && !has_tres) return "";
  return std::nullopt;
}

}  // namespace

Strings uncounted_gres(const Run& run) {
  constexpr std::string_view kGres = "gres/";
  Strings names;
  if (!run.holds().empty() || run.elapsed() == 0) return names;
  for (const bool of_tres : {true, false}) {
    const std::string list = run.carried_text(resource_key(run, of_tres));
    for (std::string_view item : split(list, ',')) {
      if (of_tres && !starts_with(item, kGres)) continue;
      if (of_tres) item.remove_prefix(kGres.size());
      const std::string name = lower(item.substr(0, item.find_first_of(":=")));
      const bool is_of_gpus = starts_with(name, "gpu") || contains(kSignsOfGpus, name);
      const bool is_held = !ends_with(item, "=0") && !ends_with(item, ":0");
      if (!is_of_gpus && is_held && !to_uint32(name) && !contains(names, name))
        names.push_back(name);
    }
  }
  return names;
}

void GpuTracking::learn_from(const Run& run) {
  if (run.holds().empty()) return;
  for (const bool of_tres : {true, false}) {
    const std::string_view list = resource_list(run, of_tres).value_or("");
    // A site may track some types of GPU and not the others, so only the total is proof.
    if (list.find(of_tres ? "gres/gpu=" : ":") == list.npos) continue;
    Time& since = tracked_since_.try_emplace({run.cluster, of_tres}, run.start).first->second;
    since = std::min(since, run.start);
  }
}

bool GpuTracking::is_in_doubt(const Run& run) {
  if (run.gpu_alloc || run.is_first_hand()) return false;
  bool has_list = false;
  for (const bool of_tres : {true, false}) {
    const auto list = resource_list(run, of_tres);
    has_list |= list.has_value();
    for (const std::string_view sign : kSignsOfGpus) {
      if (list && list->find(sign) != list->npos) return false;
    }
  }
  return has_list;
}

bool GpuTracking::settle(Run& run) const {
  for (const bool of_tres : {true, false}) {
    const auto since = tracked_since_.find({run.cluster, of_tres});
    if (since == tracked_since_.end() || run.start < since->second ||
        !resource_list(run, of_tres)) {
      continue;
    }
    run.gpu_alloc.emplace();
    if (run.source == "filetxt") run.note_incomplete(std::string(kGpusAsRequested));
    return true;
  }
  return false;
}

}  // namespace gpuidx
