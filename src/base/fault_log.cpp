#include "base/fault_log.h"

#include <fmt/core.h>

#include "base/text.h"

namespace gpuidx {

FaultLog::FaultLog(Logger log, std::string effect, std::string recovery, Time grace)
    : log_(std::move(log)),
      effect_(std::move(effect)),
      recovery_(std::move(recovery)),
      grace_(grace) {}

void FaultLog::raise(const std::string& cause, Time time) {
  const std::lock_guard lock(mutex_);
  state_.cause = printable(cause);
  state_.time = time;
  if (since_ == 0) since_ = time;
  if (state_.stands ? time - logged_ < kReminderPeriod : time - since_ < grace_) return;
  const std::string lasting =
      state_.stands && !recovery_.empty()
          ? fmt::format(", still, after {} minutes", (time - since_) / kMinute)
          : "";
  log_(Severity::kError, fmt::format("{}{}: {}", effect_, lasting, state_.cause));
  state_.stands = true;
  logged_ = time;
}

void FaultLog::clear(Time time) {
  const std::lock_guard lock(mutex_);
  if (state_.stands) log_(Severity::kInfo, fmt::format("{} after {} s", recovery_, time - since_));
  state_.stands = false;
  since_ = 0;
}

FaultLog::State FaultLog::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

}  // namespace gpuidx
