#include "delivery/status_publisher.h"

#include <cstdlib>

#include "base/error.h"

namespace gpuidx::spool {
namespace {

// How often the mark is renewed while it has something new to say.
constexpr Time kBusyPeriod = 2;

}  // namespace

Marker::Marker(Spool spool, const std::string& cluster, std::vector<const Trouble*> troubles)
    : spool_(std::move(spool)),
      troubles_(std::move(troubles)),
      working_(spool_.load_mark().value_or(Mark{})) {
  working_.cluster = cluster;
  working_.seen = 0;
  if (working_.recording_since == 0) working_.recording_since = now();
}

Trouble::State Marker::worst_trouble() const {
  Trouble::State worst;
  for (const Trouble* trouble : troubles_) {
    const Trouble::State state = trouble->state();
    if (state.stands || (!worst.stands && state.time > worst.time)) worst = state;
  }
  return worst;
}

void Marker::renew(uint64_t appended) {
  const Trouble::State trouble = worst_trouble();
  const bool is_busy = trouble.time > working_.last_error_time || appended != appended_ ||
                       working_.backlog + working_.gpu_backlog > 0;
  const bool is_due = std::abs(now() - working_.seen) >= (is_busy ? kBusyPeriod : kMarkPeriod);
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
    spool_.save_mark(working_);
  } catch (const Error&) {
    return;  // the intake reports a spool that cannot be written
  }
}

bool Marker::publish(Writer& writer) {
  std::unique_lock lock(mutex_);
  const std::optional<Mark> mark = std::exchange(unpublished_, std::nullopt);
  lock.unlock();
  if (!mark) return false;
  const Outcome outcome = writer.write({to_record(*mark)}).at(0);
  if (outcome.verdict != Outcome::kStored) throw Error(outcome.reason);
  return true;
}

}  // namespace gpuidx::spool
