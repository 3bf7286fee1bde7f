#include "delivery/status_publisher.h"

#include <cstdlib>

#include "base/error.h"

namespace gpuidx::spool {
namespace {

// How often the mark is renewed while it has something new to say.
constexpr Time kBusyPeriod = 2;

}  // namespace

StatusPublisher::StatusPublisher(Spool spool, const std::string& cluster,
                                 std::vector<const FaultLog*> troubles)
    : spool_(std::move(spool)),
      troubles_(std::move(troubles)),
      working_(spool_.load_status().value_or(DeliveryStatus{})) {
  working_.cluster = cluster;
  working_.seen = 0;
  if (working_.recording_since == 0) working_.recording_since = now();
}

FaultLog::State StatusPublisher::worst_trouble() const {
  FaultLog::State worst;
  for (const FaultLog* trouble : troubles_) {
    const FaultLog::State state = trouble->state();
    if (state.stands || (!worst.stands && state.time > worst.time)) worst = state;
  }
  return worst;
}

void StatusPublisher::renew(uint64_t appended) {
  const FaultLog::State trouble = worst_trouble();
  const bool is_busy = trouble.time > working_.last_error_time || appended != appended_ ||
                       working_.backlog + working_.gpu_backlog > 0;
  const bool is_due = std::abs(now() - working_.seen) >= (is_busy ? kBusyPeriod : kStatusPeriod);
  if (!is_due && trouble.stands == working_.failing) return;

  appended_ = appended;
  working_.seen = now();
  working_.failing = trouble.stands;
  if (trouble.time != 0) {
    working_.last_error = trouble.cause;
    working_.last_error_time = trouble.time;
  }
  try {
    spool_.measure(working_);
    {
      const std::lock_guard lock(mutex_);
      unpublished_ = working_;
    }
    spool_.save_status(working_);
  } catch (const Error&) {
    return;  // the spool_writer reports a spool that cannot be written
  }
}

bool StatusPublisher::publish(Writer& writer) {
  std::unique_lock lock(mutex_);
  const std::optional<DeliveryStatus> mark = std::exchange(unpublished_, std::nullopt);
  lock.unlock();
  if (!mark) return false;
  const Outcome outcome = writer.write({to_record(*mark)}).at(0);
  if (outcome.verdict != Outcome::kStored) throw Error(outcome.reason);
  return true;
}

}  // namespace gpuidx::spool
