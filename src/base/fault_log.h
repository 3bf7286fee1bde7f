#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "base/utc.h"

namespace gpuidx {

enum class Severity { kInfo, kError };
using Logger = std::function<void(Severity, const std::string&)>;

// One thing that can go wrong for a while. It is logged once, then as a reminder now and then,
// then on recovery. Safe to share between threads.
class FaultLog {
 public:
  static constexpr Time kReminderPeriod = 15 * kMinute;

  // A fault that passes within `grace` is not logged. One without a `recovery` is an event, which
  // is not said to last.
  FaultLog(Logger log, std::string effect, std::string recovery, Time grace = 0);

  void raise(const std::string& cause, Time time = now());
  void clear(Time time = now());

  struct State {
    bool stands = false;  // now, and for longer than the grace
    std::string cause;    // the latest, also after recovery
    Time time = 0;
  };
  State state() const;

 private:
  const Logger log_;
  const std::string effect_;
  const std::string recovery_;
  const Time grace_;
  mutable std::mutex mutex_;
  State state_;
  Time since_ = 0;
  Time logged_ = 0;
};

}  // namespace gpuidx
