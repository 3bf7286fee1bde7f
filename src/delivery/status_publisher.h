#pragma once

#include <mutex>
#include <vector>

#include "base/fault_log.h"
#include "spool/spool.h"
#include "store/writer.h"

namespace gpuidx {

// Keeps the sender's status current: in the spool from one thread, and in the store from another.
class StatusPublisher {
 public:
  // `faults` go from the least to the most serious.
  StatusPublisher(spool::Spool spool, const std::string& cluster,
                  std::vector<const FaultLog*> faults);

  // Measures and saves the status if that is due. `appended` changes with every new record.
  void renew(uint64_t appended);

  // Stores the status if it has changed since, and says whether it had. Throws Error.
  bool publish(Writer& writer);

 private:
  FaultLog::State worst_fault() const;

  const spool::Spool spool_;
  const std::vector<const FaultLog*> faults_;
  DeliveryStatus status_;
  uint64_t appended_ = 0;
  std::mutex mutex_;
  std::optional<DeliveryStatus> unpublished_;
};

}  // namespace gpuidx
