#include "delivery/status_publisher.h"

#include <cstdlib>

#include "base/error.h"

namespace gpuidx {
namespace {

// How often the status is renewed while it has something new to say.
constexpr Time kBusyPeriod = 2;

}  // namespace

StatusPublisher::StatusPublisher(spool::Spool spool, const std::string& cluster,
                                 std::vector<const FaultLog*> faults)
    : spool_(std::move(spool)),
      faults_(std::move(faults)),
      status_(spool_.load_status().value_or(DeliveryStatus{})) {
  status_.cluster = cluster;
  status_.seen = 0;
  if (status_.recording_since == 0) status_.recording_since = now();
}

FaultLog::State StatusPublisher::worst_fault() const {
  FaultLog::State worst;
  for (const FaultLog* fault : faults_) {
    const FaultLog::State state = fault->state();
    if (state.stands || (!worst.stands && state.time > worst.time)) worst = state;
  }
  return worst;
}

void StatusPublisher::renew(uint64_t appended) {
  const FaultLog::State fault = worst_fault();
  const bool is_busy = fault.time > status_.last_error_time || appended != appended_ ||
                       status_.backlog + status_.gpu_backlog > 0;
  const bool is_due = std::abs(now() - status_.seen) >= (is_busy ? kBusyPeriod : kStatusPeriod);
  if (!is_due && fault.stands == status_.failing) return;

  appended_ = appended;
  status_.seen = now();
  status_.failing = fault.stands;
  if (fault.time != 0) {
    status_.last_error = fault.cause;
    status_.last_error_time = fault.time;
  }
  try {
    spool_.measure(status_);
    {
      const std::lock_guard lock(mutex_);
      unpublished_ = status_;
    }
    spool_.save_status(status_);
  } catch (const Error&) {
    return;  // SpoolWriter reports a spool that cannot be written
  }
}

bool StatusPublisher::publish(Writer& writer) {
  std::unique_lock lock(mutex_);
  const std::optional<DeliveryStatus> status = std::exchange(unpublished_, std::nullopt);
  lock.unlock();
  if (!status) return false;
  const Outcome outcome = writer.write({to_record(*status)}).at(0);
  if (outcome.verdict != Outcome::kStored) throw Error(outcome.reason);
  return true;
}

}  // namespace gpuidx
