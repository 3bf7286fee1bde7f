#include "delivery/status_publisher.h"

#include <cstdlib>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "delivery/heartbeat.h"
#include "store/directory/as_owner.h"
#include "store/room.h"

namespace gpuidx {
namespace {

// How often the status is renewed while it has something new to say.
constexpr Time kBusyPeriod = 2;

std::string standing_cause(const FaultLog& fault) {
  const FaultLog::State state = fault.state();
  return state.stands ? state.cause : "";
}

void copy_coverage(const std::optional<DeliveryStatus>& from, DeliveryStatus& to) {
  if (!from) return;
  to.recording_since = from->recording_since;
  to.not_recording = from->not_recording;
}

}  // namespace

StatusPublisher::StatusPublisher(const spool::SpoolWriter& spool_writer,
                                 const DeliveryOptions& options, Faults faults,
                                 const std::atomic<bool>* cancelled)
    : spool_writer_(spool_writer),
      store_(options.store),
      faults_(std::move(faults)),
      coverage_(spool_writer.spool, store_),
      marks_(store_, cancelled),
      status_(spool_writer.spool.load_status().value_or(DeliveryStatus{})) {
  if (status_.recording_since == 0) {
    status_.recording_since = now();
  } else if (was_saved_after_last_beat(spool_writer.spool, options.job_state)) {
    status_.add_not_recording({status_.seen, now()});
    has_unsaved_period_ = true;
  }
  status_.cluster = options.cluster;
  status_.forward = options.forward;
  status_.uncounted_gres = options.uncounted_gres;
  status_.version = PACKAGE_VERSION;
  status_.seen = 0;
}

FaultLog::State StatusPublisher::worst_fault() const {
  FaultLog::State worst;
  for (const FaultLog* fault : faults_.sending) {
    const FaultLog::State state = fault->state();
    if (state.stands || (!worst.stands && state.time > worst.time)) worst = state;
  }
  return worst;
}

bool StatusPublisher::take_news(const FaultLog::State& fault) {
  const auto alarms = [this] {
    return std::tuple(status_.failing, status_.forward_error.empty(), status_.privacy_error.empty(),
                      supply_of(status_.store_room), supply_of(status_.spool_room),
                      status_.recording_since, status_.not_recording.size());
  };
  const auto before = alarms();
  status_.failing = fault.stands;
  status_.forward_error = standing_cause(faults_.forwarding);
  status_.privacy_error = standing_cause(faults_.privacy);
  status_.spool_room = spool_writer_.room_on_disk();
  if (fault.time != 0) {
    status_.last_error = fault.cause;
    status_.last_error_time = fault.time;
  }
  const std::lock_guard lock(mutex_);
  status_.store_room = store_room_;
  copy_coverage(published_, status_);
  return alarms() != before;
}

void StatusPublisher::renew() {
  const FaultLog::State fault = worst_fault();
  const bool is_busy = fault.time >= status_.seen ||
                       spool_writer_.new_queue.appended() != appended_ ||
                       status_.backlog + status_.gpu_backlog > 0;
  const bool is_due = std::abs(now() - status_.seen) >= (is_busy ? kBusyPeriod : kStatusPeriod);
  if (take_news(fault) || is_due) measure_and_save();
  if (now() != last_beat_) beat_if_saved(kGraceWhileRunning);
}

void StatusPublisher::sign_off(Time grace) {
  take_news(worst_fault());
  measure_and_save();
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

void StatusPublisher::measure_and_save() {
  appended_ = spool_writer_.new_queue.appended();
  status_.seen = now();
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

void StatusPublisher::measure_store() {
  if (!store_.is_directory() || std::abs(now() - store_measured_) < kBusyPeriod) return;
  store_measured_ = now();
  try {
    const directory::AsOwner as_owner(store_.location);
    const DiskRoom room = store_room(store_);
    const std::lock_guard lock(mutex_);
    store_room_ = room;
  } catch (const Error&) {
    return;  // it is yet to be made, or else writing fails too and reports it
  }
}

bool StatusPublisher::publish(Writer& writer) {
  std::unique_lock lock(mutex_);
  std::optional<DeliveryStatus> status = std::exchange(unpublished_, std::nullopt);
  if (!status) return false;
  copy_coverage(published_, *status);
  lock.unlock();
  coverage_.fit(*status, marks_.read(to_record(*status)));
  const Receipt receipt = writer.write({to_record(*status)}).at(0);
  if (receipt.verdict != Receipt::kStored) throw Error(receipt.reason);
  coverage_.note_published(*status);
  lock.lock();
  published_ = std::move(status);
  return true;
}

}  // namespace gpuidx
