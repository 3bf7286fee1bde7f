#pragma once

// What a health event asks of the administrator, and what puts an end to it.

#include <string>

#include "record/health.h"

namespace gpuidx::health {

// The least pressing first.
enum class Action { kNone, kWatch, kUnknown, kReset, kReboot, kReplace };

std::string_view action_name(Action action);
// A sentence on how to go about it.
std::string_view action_advice(Action action);

struct Meaning {
  Action action = Action::kNone;
  std::string text;  // "Xid 79, fell off the bus"
};

Meaning meaning_of(const HealthEvent& event);

// Whether it is damage, which no reset or reboot mends.
bool is_lasting(const HealthEvent& event);

// Whether it is damage or the end of some, and so stays true however old it is.
bool tells_of_damage(const HealthEvent& event);

// Whether `event` is over with a `recovered` whose "ends" is given.
bool is_ended_by(const HealthEvent& event, const std::string& ends);

// An Xid that asks for no repair is news for a day.
bool has_lapsed(const HealthEvent& event, Time current);

inline bool is_same_trouble(const HealthEvent& a, const HealthEvent& b) {
  return a.event == b.event && a.xid == b.xid;
}

}  // namespace gpuidx::health
