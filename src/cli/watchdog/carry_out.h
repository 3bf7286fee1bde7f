#pragma once

#include "cli/watchdog/look.h"

namespace gpuidx::cli {

// Mails and cancels as the look has decided. A decision that is not carried out becomes one to
// leave the job, with the reason. Returns false, after a warning, if anything failed.
bool carry_out(const WatchdogSetup& setup, WatchdogLook& look);

}  // namespace gpuidx::cli
