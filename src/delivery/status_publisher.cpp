#include "delivery/status_publisher.h"

#include <fcntl.h>

#include <cstdlib>
#include <tuple>
#include <utility>

#include "base/error.h"

namespace gpuidx {
namespace {

// How often the status is renewed while it has something new to say.
constexpr Time kBusyPeriod = 2;

std::string standing_cause(const FaultLog& fault) {
  const FaultLog::State state = fault.state();
  return state.stands ? state.cause : "";
}

std::pair<Time, long> last_change(const File& file, Time plus = 0) {
  const timespec time = file.status().st_mtim;
  return {time.tv_sec + plus, time.tv_nsec};
}

// Tells a slurmctld that was down from one that ran without the plugin. A job's end lasts only once
// Slurm has saved its job state, so the plugin has seen every end unless that file was saved after
// the plugin's last heartbeat. Both times come from one file system, and so from one clock.
// True also if that cannot be told.
bool was_saved_after_last_beat(const spool::Spool& spool, const std::string& job_state) {
  try {
    // Opened, since NFS may answer a mere stat from its cache.
    const std::optional<File> saved = File::open_if_exists(job_state);
    if (!saved) return false;
    if (const std::optional<File> last = File::open_if_exists(spool.heartbeat_file())) {
      const Time grace = to_uint32(trim(last->read_at(0, 3))).value_or(kGraceWhileRunning);
      return last_change(*saved) > last_change(*last, grace);
    }
    // The first release kept no heartbeat.
    return last_change(*saved) >
           last_change(File(spool.status_file(), O_RDONLY), kStatusPeriod + kGraceWhileRunning);
  } catch (const Error&) {
    return true;
  }
}

}  // namespace

StatusPublisher::StatusPublisher(const spool::SpoolWriter& spool_writer,
                                 const DeliveryOptions& options, Faults faults)
    : spool_writer_(spool_writer),
      faults_(std::move(faults)),
      coverage_(spool_writer.spool, options.store),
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
  coverage_.apply_to(status_);
  const std::lock_guard lock(mutex_);
  status_.store_room = store_room_;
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
  if (has_unsaved_period_ || owes_losses()) return;
  try {
    // In place, which also works on a full disk.
    File(spool_writer_.spool.heartbeat_file(), O_WRONLY | O_CREAT)
        .write(fmt::format("{:02}\n", grace));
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

bool StatusPublisher::publish(Writer& writer) {
  if (std::abs(now() - store_measured_) >= kBusyPeriod) {
    store_measured_ = now();
    const DiskRoom room = writer.room();
    const std::lock_guard lock(mutex_);
    store_room_ = room;
  }
  std::unique_lock lock(mutex_);
  const std::optional<DeliveryStatus> status = std::exchange(unpublished_, std::nullopt);
  lock.unlock();
  if (status) coverage_.publish(*status, writer);
  return status.has_value();
}

}  // namespace gpuidx
