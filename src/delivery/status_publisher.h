#pragma once

#include <mutex>
#include <vector>

#include "base/fault_log.h"
#include "spool/spool.h"
#include "store/writer.h"

namespace gpuidx::spool {

// Keeps the sender's mark current: in the spool from one thread, and in the store from another.
class StatusPublisher {
 public:
  // `troubles` go from the least to the most serious.
  StatusPublisher(Spool spool, const std::string& cluster, std::vector<const FaultLog*> troubles);

  // Measures and saves the mark if that is due. `appended` changes with every new record.
  void renew(uint64_t appended);

  // Stores the mark if it has changed since, and says whether it had. Throws Error.
  bool publish(Writer& writer);

 private:
  FaultLog::State worst_trouble() const;

  const Spool spool_;
  const std::vector<const FaultLog*> troubles_;
  DeliveryStatus working_;
  uint64_t appended_ = 0;
  std::mutex mutex_;
  std::optional<DeliveryStatus> unpublished_;
};

}  // namespace gpuidx::spool
