#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "base/fault_log.h"
#include "store/store_options.h"

namespace gpuidx {

// Keeps a directory store no more open than sacct, whose privacy is set in slurmdbd.conf.
class StoreAccess {
 public:
  // `fault` stands while slurmdbd has never answered, or the store cannot be closed.
  StoreAccess(StoreOptions store, std::string slurm_conf, FaultLog& fault)
      : store_(std::move(store)), slurm_conf_(std::move(slurm_conf)), fault_(fault) {}

  // Call every few seconds, on a thread that may wait. Asks slurmdbd if that is due, and opens or
  // closes the store.
  void keep(const std::atomic<bool>& cancelled);

 private:
  StoreOptions store_;
  const std::string slurm_conf_;
  FaultLog& fault_;
  Time asked_ = 0;
  std::string why_unknown_;
};

}  // namespace gpuidx
