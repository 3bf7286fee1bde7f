#pragma once

#include <mutex>
#include <vector>

#include "delivery/delivery.h"
#include "spool/spool_writer.h"
#include "store/writer.h"

namespace gpuidx {

// Keeps the sender's status current: in the spool from one thread, and in the store from another.
class StatusPublisher {
 public:
  // `faults` go from the least to the most serious.
  StatusPublisher(const spool::SpoolWriter& spool_writer, const DeliveryOptions& options,
                  std::vector<const FaultLog*> faults, const FaultLog* forwarding = nullptr);

  // Call a few times a second. Measures and saves the status, and beats, if those are due.
  void renew();

  // The same at once, for the last time.
  void sign_off(Time grace);

  // Stores the status if it has changed since, and says whether it had. Throws Error.
  bool publish(Writer& writer);

 private:
  FaultLog::State worst_fault() const;
  std::string forward_error() const;
  void measure_and_save(const FaultLog::State& fault);
  void beat_if_saved(Time grace);
  bool owes_losses() const;

  const spool::SpoolWriter& spool_writer_;
  const std::vector<const FaultLog*> faults_;
  const FaultLog* const forwarding_;
  DeliveryStatus status_;
  uint64_t appended_ = 0;
  bool has_unsaved_period_ = false;
  Time last_beat_ = 0;
  std::mutex mutex_;
  std::optional<DeliveryStatus> unpublished_;
};

}  // namespace gpuidx
