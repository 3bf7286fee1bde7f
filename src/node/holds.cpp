#include "node/holds.h"

#include <sys/stat.h>

#include <set>

#include "base/settings.h"
#include "node/best_effort.h"
#include "node/step_files.h"

namespace gpuidx::node {
namespace {

// The steps on this node by job, from the socket that each keeps in SlurmdSpoolDir. Unlike cgroups,
// these are there under every ProctrackType.
std::map<uint32_t, std::set<uint32_t>> list_steps(const std::string& spool,
                                                  const std::string& node) {
  std::map<uint32_t, std::set<uint32_t>> steps;
  for (const std::string& name : list_directory(spool)) {
    if (!starts_with(name, node + "_")) continue;
    const auto parts = split(std::string_view(name).substr(node.size() + 1), '.');
    const auto jobid = parts.size() >= 2 ? to_uint32(parts[0]) : std::nullopt;
    const auto step = jobid ? to_uint32(parts[1]) : std::nullopt;
    if (jobid && step) steps[*jobid].insert(*step);
  }
  return steps;
}

bool overlap(const Indices& a, const Indices& b) {
  return std::find_first_of(a.begin(), a.end(), b.begin(), b.end()) != a.end();
}

// Nothing while the Prolog is still writing it. `known` is what it said before: a step may add to
// it.
std::optional<Hold> read_hold(const std::string& path, std::optional<Hold> known) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  if (known && known->file_size == static_cast<size_t>(status.st_size)) return known;
  const std::string text = read_file(path).value_or("");
  if (!ends_with(text, "\n")) return known;
  Hold hold;
  try {
    hold = parse_hold(text);
  } catch (const Error& error) {
    log(fmt::format("ignoring {}: {}", path, error.what()));
  }
  hold.file_size = text.size();
  hold.since =
      known ? known->since : status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
  hold.had_lasting_step = known && known->had_lasting_step;
  return hold;
}

}  // namespace

Hold parse_hold(std::string_view text) {
  Hold hold;
  Strings devices;
  std::string added;
  for (const auto& [key, value] : parse_settings_file(text)) {
    if (key == "jobid") hold.jobid = to_uint32(value).value_or(0);
    if (key == "user") hold.username = value;
    if (key == "gpus" && !value.empty()) hold.gpus = parse_indices(value);
    if (key == "more_gpus") added += "," + value;
    if (key == "devices") devices = split_list(value);
  }
  if (hold.jobid == 0) fail("it names no job");
  // Before Slurm 25.11 these are mostly numbers, which say nothing of the card.
  for (size_t i = 0; devices.size() == hold.gpus.size() && i < devices.size(); ++i) {
    if (starts_with(devices[i], "GPU-") || starts_with(devices[i], "MIG-")) {
      hold.uuids[hold.gpus[i]] = devices[i];
    }
  }
  if (!added.empty()) hold.gpus = parse_indices(format_indices(hold.gpus) + added);
  return hold;
}

void HoldBook::read_files() {
  std::map<std::string, Hold> holds;
  for (const std::string& name : list_directory(places_.jobs)) {
    const auto known = holds_.find(name);
    auto hold = read_hold(places_.jobs + "/" + name,
                          known != holds_.end() ? std::optional(known->second) : std::nullopt);
    if (!hold) continue;
    hold->key = name;
    holds.emplace(name, std::move(*hold));
  }
  holds_ = std::move(holds);
}

// A job without any step may still hold its GPUs, as under salloc.
bool HoldBook::is_over(const Hold& hold, bool allows_sharing) const {
  if (!hold.has_steps && hold.had_lasting_step) return true;
  return std::any_of(holds_.begin(), holds_.end(), [&](const auto& other) {
    const Hold& later = other.second;
    return later.since > hold.since &&
           (later.jobid == hold.jobid || (!allows_sharing && overlap(later.gpus, hold.gpus)));
  });
}

std::vector<Hold> HoldBook::current(bool allows_sharing) {
  // Files first: the steps of a job's earlier run are gone by the time of its next Prolog.
  read_files();
  auto steps = list_steps(places_.slurmd_spool, node_);
  std::vector<Hold> held;
  for (auto& [key, hold] : holds_) {
    const std::set<uint32_t>& own = steps[hold.jobid];
    hold.has_steps = !own.empty();
    hold.had_lasting_step |= contains(own, kBatchStep) || contains(own, kExternStep);
    if (is_over(hold, allows_sharing)) {
      remove_file(places_.jobs + "/" + key);
    } else if (!hold.gpus.empty()) {
      held.push_back(hold);
    }
  }
  return held;
}

}  // namespace gpuidx::node
