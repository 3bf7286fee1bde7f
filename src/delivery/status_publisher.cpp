#include "delivery/status_publisher.h"

#include <cstdlib>

#include "base/error.h"
#include "delivery/heartbeat.h"

namespace gpuidx {
namespace {

// How often the status is renewed while it has something new to say.
constexpr Time kBusyPeriod = 2;

}  // namespace

StatusPublisher::StatusPublisher(const spool::SpoolWriter& spool_writer,
                                 const DeliveryOptions& options,
                                 std::vector<const FaultLog*> faults, const FaultLog* forwarding)
    : spool_writer_(spool_writer),
      faults_(std::move(faults)),
      forwarding_(forwarding),
      status_(spool_writer.spool.load_status().value_or(DeliveryStatus{})) {
  if (status_.recording_since == 0) {
    status_.recording_since = now();
  } else if (was_saved_after_last_beat(spool_writer.spool, options.job_state)) {
    status_.add_not_recording({status_.seen, now()});
    has_unsaved_period_ = true;
  }
  status_.cluster = options.cluster;
  status_.forward = options.forward;
  status_.seen = 0;
}

FaultLog::State StatusPublisher::worst_fault() const {
  FaultLog::State worst;
  for (const FaultLog* fault : faults_) {
    const FaultLog::State state = fault->state();
    if (state.stands || (!worst.stands && state.time > worst.time)) worst = state;
  }
  return worst;
}

std::string StatusPublisher::forward_error() const {
  const FaultLog::State state = forwarding_ != nullptr ? forwarding_->state() : FaultLog::State();
  return state.stands ? state.cause : "";
}

void StatusPublisher::renew() {
  const FaultLog::State fault = worst_fault();
  const bool is_busy = fault.time > status_.last_error_time ||
                       spool_writer_.new_queue.appended() != appended_ ||
                       status_.backlog + status_.gpu_backlog > 0;
  const bool is_due = std::abs(now() - status_.seen) >= (is_busy ? kBusyPeriod : kStatusPeriod);
  const bool has_turned =
      fault.stands != status_.failing || forward_error().empty() != status_.forward_error.empty();
  if (is_due || has_turned) measure_and_save(fault);
  if (now() != last_beat_) beat_if_saved(kGraceWhileRunning);
}

void StatusPublisher::sign_off(Time grace) {
  measure_and_save(worst_fault());
  beat_if_saved(grace);
}

bool StatusPublisher::owes_losses() const {
  return spool_writer_.uncounted_losses() > 0 && spool_writer_.is_unwritable();
}

// While only this process knows of a hole in the history, it leaves no sign of life. Should it end,
// the next one then takes the whole time for not recorded.
void StatusPublisher::beat_if_saved(Time grace) {
  last_beat_ = now();
  try {
    if (!has_unsaved_period_ && !owes_losses()) beat(spool_writer_.spool, grace);
  } catch (const Error&) {
    return;  // SpoolWriter reports a spool that cannot be written
  }
}

void StatusPublisher::measure_and_save(const FaultLog::State& fault) {
  appended_ = spool_writer_.new_queue.appended();
  status_.seen = now();
  status_.failing = fault.stands;
  status_.forward_error = forward_error();
  if (fault.time != 0) {
    status_.last_error = fault.cause;
    status_.last_error_time = fault.time;
  }
  try {
    spool_writer_.spool.measure(status_);
    if (const uint64_t lost = spool_writer_.uncounted_losses(); lost > 0) {
      status_.dropped += static_cast<int64_t>(lost);
      status_.last_dropped = now();
    }
    {
      const std::lock_guard lock(mutex_);
      unpublished_ = status_;
    }
    if (owes_losses()) return;
    spool_writer_.spool.save_status(status_);
    has_unsaved_period_ = false;
  } catch (const Error&) {
    return;  // SpoolWriter reports a spool that cannot be written
  }
}

bool StatusPublisher::publish(Writer& writer) {
  std::unique_lock lock(mutex_);
  const std::optional<DeliveryStatus> status = std::exchange(unpublished_, std::nullopt);
  lock.unlock();
  if (!status) return false;
  const Receipt receipt = writer.write({to_record(*status)}).at(0);
  if (receipt.verdict != Receipt::kStored) throw Error(receipt.reason);
  return true;
}

}  // namespace gpuidx
