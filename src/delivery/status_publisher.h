#pragma once

#include <mutex>
#include <vector>

#include "delivery/delivery.h"
#include "delivery/store_coverage.h"
#include "spool/spool_writer.h"
#include "store/writer.h"

namespace gpuidx {

// Keeps the sender's status current: in the spool from one thread, and in the store from another.
class StatusPublisher {
 public:
  struct Faults {
    std::vector<const FaultLog*> sending;  // from the least to the most serious
    const FaultLog& forwarding;
    const FaultLog& privacy;
  };

  StatusPublisher(const spool::SpoolWriter& spool_writer, const DeliveryOptions& options,
                  Faults faults);

  // Call a few times a second. Measures and saves the status, and beats, if those are due.
  void renew();

  // The same at once, for the last time.
  void sign_off(Time grace);

  // From the second thread, since a store may hang. Measures the store's room, stores the status
  // if it has changed since, and says whether it had. Throws Error.
  bool publish(Writer& writer);

  void note_delivery() { coverage_.note_delivery(); }

 private:
  FaultLog::State worst_fault() const;
  // Takes in what other threads have found. True if the status then tells something else.
  bool take_news(const FaultLog::State& fault);
  void measure_and_save();
  void beat_if_saved(Time grace);
  bool owes_losses() const;

  const spool::SpoolWriter& spool_writer_;
  const Faults faults_;
  StoreCoverage coverage_;
  DeliveryStatus status_;
  uint64_t appended_ = 0;
  bool has_unsaved_period_ = false;
  Time last_beat_ = 0;
  Time store_measured_ = 0;

  std::mutex mutex_;  // for what the two threads tell each other:
  std::optional<DeliveryStatus> unpublished_;
  DiskRoom store_room_;
};

}  // namespace gpuidx
