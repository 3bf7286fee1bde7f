#pragma once

// Slurm's daemons among the processes under `proc`. Any user can take their names, so only
// processes that root, or our own user, started are believed.

#include <cstdint>
#include <optional>
#include <string>

namespace gpuidx::node {

// The job whose step daemon the process descends from.
std::optional<uint32_t> job_of_process(const std::string& proc, uint32_t pid);

// Follows a node's slurmd. From Slurm 23.11, one that systemd starts writes no pid file.
class SlurmdWatch {
 public:
  SlurmdWatch(std::string proc, std::string node, std::string pid_file)
      : proc_(std::move(proc)), node_(std::move(node)), pid_file_(std::move(pid_file)) {}

  // Differs for each start of slurmd, also across boots. While none runs, it is the last one's;
  // empty if none was seen.
  const std::string& latest_start();

 private:
  // In clock ticks since the boot; nothing unless the process is this node's slurmd.
  std::optional<int64_t> started_at(const std::string& pid) const;

  std::string proc_;
  std::string node_;
  std::string pid_file_;
  std::string pid_;
  std::optional<int64_t> ticks_;
  std::string start_;
};

}  // namespace gpuidx::node
