#pragma once

#include <map>

#include "record/run.h"
#include "support/cluster.h"

// A cluster's real slurmdbd, filled and asked without gpuidx.

namespace gpuidx::test {

// Puts finished runs straight into its database, with their accounts and users: running them would
// take hours. The TRES of their GPU types must be tracked. "admin_comment" is taken along.
void load_accounting(const Cluster& cluster, const std::vector<Run>& runs);

// TZ=..., a zone in which an hour ends at this time. sreport knows only whole local hours.
std::string zone_with_hour_at(Time time);

// Has slurmdbd add up the whole hours before window.to. What it returns runs `sreport
// cluster` over them, in seconds, given a report's name and the rest of a command line.
std::function<std::string(const std::string&)> rolled_up(const Cluster& cluster,
                                                         const Window& window);

}  // namespace gpuidx::test
