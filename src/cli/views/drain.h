#pragma once

#include <string>

#include "analysis/health/findings.h"
#include "base/options.h"

namespace gpuidx::cli {

// "-M CLUSTER " where Slurm's commands would reach another cluster without it. `local_cluster` is
// the one that they reach, or empty if that is not known.
std::string cluster_option(const std::string& cluster, const std::string& local_cluster);

// The line that takes it out of service, the same in every command. Empty unless it must leave,
// and its names are safe to paste into a shell.
std::string drain_command(const health::Standing& standing, const std::string& local_cluster);

// Why, for Slurm and the record. Empty unless it needs that.
std::string drain_reason(const health::Standing& standing);

// "out of service since ...: why"
std::string outage_text(const health::Outage& outage);
void add_outage(json::Builder& out, const health::Standing& standing);

constexpr Option kNoSuspectsOption{"no-suspects", "", nullptr,
                                   "leave out the suspects, which take the longest"};

}  // namespace gpuidx::cli
