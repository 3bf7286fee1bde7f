#include "node/processes.h"

#include <unistd.h>

#include "node/best_effort.h"

namespace gpuidx::node {
namespace {

constexpr int kMaxAncestors = 64;

// The stat file reads "pid (name) state parent ...", with any text for a name.
enum StatField { kParent = 2, kStartTicks = 20 };

std::string stat_field(const std::string& stat, StatField field) {
  const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
  return fields.size() > field ? std::string(fields[field]) : "";
}

// By the real uid, since a user may run a setuid program under any title.
bool is_trusted(const std::string& process) {
  const std::string status = read_or_empty(process + "/status");
  const auto has_uid = [&](uid_t uid) {
    return status.find(fmt::format("\nUid:\t{}\t", uid)) != std::string::npos;
  };
  return has_uid(0) || has_uid(getuid());
}

// A step daemon calls itself "slurmstepd: [812.STEP]", where STEP is a number or a word.
std::optional<uint32_t> job_served_by(const std::string& process) {
  constexpr std::string_view kTitle = "slurmstepd: [";
  const std::string title = read_or_empty(process + "/cmdline");
  if (!starts_with(title, kTitle) || !is_trusted(process)) return std::nullopt;
  return to_uint32(title.substr(kTitle.size(), title.find('.') - kTitle.size()));
}

// Not one that only prints something, and not that of another node on this host.
bool serves_node(std::string_view command_line, const std::string& node) {
  const auto words = split(command_line, '\0');
  for (size_t i = 1; i < words.size(); ++i) {
    if (words[i] == "-G" || words[i] == "-C" || words[i] == "-V") return false;
    if (!starts_with(words[i], "-N")) continue;
    const bool is_apart = words[i] == "-N" && i + 1 < words.size();
    if ((is_apart ? words[i + 1] : words[i].substr(2)) != node) return false;
  }
  return !words.empty();
}

}  // namespace

std::optional<uint32_t> job_of_process(const std::string& proc, uint32_t pid) {
  std::string ancestor = std::to_string(pid);
  for (int depth = 0; depth < kMaxAncestors && !ancestor.empty(); ++depth) {
    if (const auto job = job_served_by(proc + "/" + ancestor)) return job;
    ancestor = stat_field(read_or_empty(proc + "/" + ancestor + "/stat"), kParent);
  }
  return std::nullopt;
}

std::optional<int64_t> SlurmdWatch::started_at(const std::string& pid) const {
  const std::string process = proc_ + "/" + pid;
  const std::string stat = to_uint32(pid) ? read_or_empty(process + "/stat") : "";
  if (!starts_with(stat, pid + " (slurmd) ") || starts_with(stat, pid + " (slurmd) Z")) {
    return std::nullopt;
  }
  const auto ticks = to_integer(stat_field(stat, kStartTicks));
  if (pid == pid_ && ticks == ticks_) return ticks;
  const bool is_ours =
      is_trusted(process) && serves_node(read_or_empty(process + "/cmdline"), node_);
  return is_ours ? ticks : std::nullopt;
}

const std::string& SlurmdWatch::latest_start() {
  if (ticks_ && started_at(pid_) == ticks_) return start_;
  const std::string named(trim(read_or_empty(pid_file_)));
  std::optional<std::pair<int64_t, std::string>> oldest;  // the others are its forks
  for (const std::string& pid : started_at(named) ? Strings{named} : list_directory(proc_)) {
    const auto ticks = started_at(pid);
    if (ticks && (!oldest || *ticks < oldest->first)) oldest = {*ticks, pid};
  }
  if (!oldest) return start_;
  std::tie(ticks_, pid_) = *oldest;
  start_ = fmt::format("{} {} {}", trim(read_or_empty(proc_ + "/sys/kernel/random/boot_id")), pid_,
                       oldest->first);
  return start_;
}

}  // namespace gpuidx::node
