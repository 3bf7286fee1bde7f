#pragma once

#include <set>
#include <string>

#include "base/utc.h"
#include "cluster/slurm_conf.h"

// The only calls into libslurm. They may exit the process and free nothing: use in_child.

namespace gpuidx::libslurm {

// The settings that we use, as lines of slurm.conf, found as a configless site's commands do.
std::string describe_settings();

// A ControllerView, as one JSON object.
std::string describe_controller(const SlurmConf& conf);

// A line of JSON for each run that touches the window: "run", a job record whose @end is now if it
// has not ended. With `jobids`, only those jobs, and with "steps": what each finished step used.
std::string describe_accounting(const SlurmConf& conf, const Window& window,
                                const std::set<uint32_t>& jobids);

}  // namespace gpuidx::libslurm
