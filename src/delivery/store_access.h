#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "base/fault_log.h"
#include "store/store_options.h"

namespace gpuidx {

// Keeps a directory store no more open than sacct, whose privacy is set in slurmdbd.conf, until
// `pause` returns false. `fault` stands while slurmdbd has never answered, or the store cannot be
// closed.
void keep_store_access(StoreOptions store, const std::string& slurm_conf, FaultLog& fault,
                       const std::atomic<bool>& cancelled, const std::function<bool()>& pause);

}  // namespace gpuidx
