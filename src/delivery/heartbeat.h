#pragma once

#include <string>

#include "spool/spool.h"

namespace gpuidx {

// Tells a slurmctld that was down from one that ran without the plugin. A job's end lasts only once
// Slurm has saved its job state, so the plugin has seen every end unless that file was saved after
// the plugin's last heartbeat. Both times come from one file system, and so from one clock.
//
// Each beat says how many seconds later a save may still be its own slurmctld's.
constexpr Time kGraceWhileRunning = 3;  // a crash, or a reconfigure from 23.11 on, may come next
constexpr Time kGraceAtShutdown = 0;
constexpr Time kGraceAtHandBack =
    30;  // a backup unloads the plugin first, and has this long to save

// Throws Error.
void beat(const spool::Spool& spool, Time grace);

// True also if that cannot be told.
bool was_saved_after_last_beat(const spool::Spool& spool, const std::string& job_state);

}  // namespace gpuidx
