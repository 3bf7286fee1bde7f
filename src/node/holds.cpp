#include "node/holds.h"

#include <sys/stat.h>

#include "base/settings.h"
#include "node/best_effort.h"
#include "node/steps.h"

namespace gpuidx::node {
namespace {

// A step's socket is there a moment before its first process.
constexpr int kMaxSearches = 4;
constexpr Time kSearchPause = 3;

bool has_lasting_step(const std::set<uint32_t>& steps) {
  return steps.count(kBatchStep) + steps.count(kExternStep) != 0;
}

bool overlap(const Indices& a, const Indices& b) {
  return std::find_first_of(a.begin(), a.end(), b.begin(), b.end()) != a.end();
}

// Nothing while the Prolog is still writing it.
std::optional<Hold> read_hold(const std::string& path) {
  struct stat status {};
  const std::string text = read_file(path).value_or("");
  if (!ends_with(text, "\n") || stat(path.c_str(), &status) != 0) return std::nullopt;
  Hold hold;
  try {
    hold = parse_hold(text);
  } catch (const Error& error) {
    log(fmt::format("ignoring {}: {}", path, error.what()));
  }
  hold.since = std::max<int64_t>(1, status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec);
  return hold;
}

}  // namespace

Hold parse_hold(std::string_view text) {
  Hold hold;
  Strings devices;
  for (const auto& [key, value] : parse_settings_file(text)) {
    if (key == "jobid") hold.jobid = to_uint32(value).value_or(0);
    if (key == "user") hold.username = value;
    if (key == "gpus" && !value.empty()) hold.gpus = parse_indices(value);
    if (key == "devices") devices = split_list(value);
  }
  if (hold.jobid == 0) fail("it names no job");
  // Before Slurm 25.11 these are mostly numbers, which say nothing of the card.
  for (size_t i = 0; devices.size() == hold.gpus.size() && i < devices.size(); ++i) {
    if (starts_with(devices[i], "GPU-") || starts_with(devices[i], "MIG-")) {
      hold.uuids[hold.gpus[i]] = devices[i];
    }
  }
  return hold;
}

void HoldBook::read_files() {
  const Strings names = list_directory(places_.jobs);
  for (auto claims = claims_by_key_.begin(); claims != claims_by_key_.end();) {
    const bool is_gone = claims->second.hold.since != 0 && !contains(names, claims->first);
    claims = is_gone ? claims_by_key_.erase(claims) : std::next(claims);
  }
  for (const std::string& name : names) {
    if (claims_by_key_.count(name) != 0) continue;
    std::optional<Hold> hold = read_hold(places_.jobs + "/" + name);
    if (!hold) continue;
    hold->key = name;
    claims_by_key_[name].hold = *hold;
  }
}

HoldBook::JobClaims& HoldBook::claims_of(uint32_t jobid) {
  for (auto& [key, claims] : claims_by_key_) {
    if (claims.hold.jobid == jobid) return claims;
  }
  const std::string key = fmt::format("/{}", jobid);  // which no file is named
  JobClaims& claims = claims_by_key_[key];
  claims.hold.key = key;
  claims.hold.jobid = jobid;
  return claims;
}

// For jobs that started before the Prolog was installed. And for all jobs where the GPUs are of
// several types, since Slurm 24.11 tells the Prolog only those of one type.
void HoldBook::search_steps(const Steps& steps, Time time, bool mixes_types) {
  Steps unknown = steps;
  for (const auto& [key, claims] : claims_by_key_) {
    const bool is_told = claims.hold.since != 0 && (!mixes_types || claims.hold.gpus.empty());
    if (is_told || claims.is_all_found) unknown.erase(claims.hold.jobid);
  }
  decltype(searches_) searches;
  for (const auto& [jobid, numbers] : unknown) {
    for (const uint32_t step : numbers) {
      if (step != kExternStep) searches[{jobid, step}] = searches_[{jobid, step}];
    }
  }
  searches_ = std::move(searches);
  const auto is_open = [](const auto& search) { return search.second < kMaxSearches; };
  if (std::abs(time - searched_at_) < kSearchPause ||
      std::none_of(searches_.begin(), searches_.end(), is_open)) {
    return;
  }
  searched_at_ = time;
  for (auto& [step, count] : searches_) ++count;
  for (const StepProcess& process : find_step_processes(places_.proc, node_)) {
    const auto search = searches_.find({process.jobid, process.step});
    if (search == searches_.end()) continue;
    search->second = kMaxSearches;
    JobClaims& claims = claims_of(process.jobid);
    if (claims.hold.username.empty()) claims.hold.username = process.username;
    claims.found.insert(process.gpus.begin(), process.gpus.end());
    claims.is_all_found |= process.step == kBatchStep;
  }
}

// An environment cannot claim a GPU that the Prolog gave to another job.
Hold HoldBook::whole_hold(const JobClaims& claims, bool allows_sharing) const {
  std::set<uint32_t> gpus = claims.found;
  for (const auto& [key, other] : claims_by_key_) {
    if (allows_sharing || (!other.hold.has_steps && other.hold.since < claims.hold.since)) continue;
    for (const uint32_t index : other.hold.gpus) gpus.erase(index);
  }
  Hold hold = claims.hold;
  gpus.insert(hold.gpus.begin(), hold.gpus.end());
  hold.gpus.assign(gpus.begin(), gpus.end());
  return hold;
}

// A job without any step may still hold its GPUs, as under salloc.
bool HoldBook::is_over(const JobClaims& claims, const Steps& steps, bool allows_sharing) const {
  const Hold& hold = claims.hold;
  const auto own = steps.find(hold.jobid);
  if (own == steps.end() && (claims.had_lasting_step || hold.since == 0)) return true;
  return std::any_of(claims_by_key_.begin(), claims_by_key_.end(), [&](const auto& other) {
    const Hold& later = other.second.hold;
    return later.since > hold.since &&
           (later.jobid == hold.jobid || (!allows_sharing && overlap(later.gpus, hold.gpus)));
  });
}

std::vector<Hold> HoldBook::current(Time time, const Listing& listing) {
  // Files first: the steps of a job's earlier run are gone by the time of its next Prolog.
  read_files();
  const Steps steps = list_steps(places_.slurmd_spool, node_);
  search_steps(steps, time, listing.mixes_types);
  Strings ended;
  for (auto& [key, claims] : claims_by_key_) {
    const auto own = steps.find(claims.hold.jobid);
    claims.hold.has_steps = own != steps.end();
    claims.had_lasting_step |= claims.hold.has_steps && has_lasting_step(own->second);
    if (is_over(claims, steps, listing.allows_sharing)) ended.push_back(key);
  }
  for (const std::string& key : ended) {
    if (claims_by_key_[key].hold.since != 0) remove_file(places_.jobs + "/" + key);
    claims_by_key_.erase(key);
  }
  std::vector<Hold> holds;
  for (const auto& [key, claims] : claims_by_key_) {
    Hold hold = whole_hold(claims, listing.allows_sharing);
    if (!hold.gpus.empty()) holds.push_back(std::move(hold));
  }
  return holds;
}

}  // namespace gpuidx::node
