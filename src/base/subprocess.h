#pragma once

#include <functional>
#include <string>

namespace gpuidx {

// GPUIDX_SLURM_TIMEOUT, or 10.
int slurm_timeout_seconds();

// Does `work` in a forked process and returns its result, because libslurm exits on a bad
// slurm.conf and waits long for a dead daemon. Throws Error if the child throws, exits or takes
// more than `seconds`. If `work` replaces itself with a program, the result is that one's output.
std::string in_child(const std::string& peer, int seconds,
                     const std::function<std::string()>& work);

}  // namespace gpuidx
