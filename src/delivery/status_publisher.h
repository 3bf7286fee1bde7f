#pragma once

#include <mutex>
#include <vector>

#include "spool/spool.h"
#include "base/fault_log.h"
#include "store/writer.h"

namespace gpuidx::spool {

// Keeps the sender's mark current: in the spool from one thread, and in the store from another.
class Marker {
 public:
  // `troubles` go from the least to the most serious.
  Marker(Spool spool, const std::string& cluster, std::vector<const Trouble*> troubles);

  // Measures and saves the mark if that is due. `appended` changes with every new record.
  void renew(uint64_t appended);

  // Stores the mark if it has changed since, and says whether it had. Throws Error.
  bool publish(Writer& writer);

 private:
  Trouble::State worst_trouble() const;

  const Spool spool_;
  const std::vector<const Trouble*> troubles_;
  Mark working_;
  uint64_t appended_ = 0;
  std::mutex mutex_;
  std::optional<Mark> unpublished_;
};

}  // namespace gpuidx::spool
