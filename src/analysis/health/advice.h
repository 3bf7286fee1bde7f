#pragma once

// What a health event means, whose fault it is, what it asks for, and what puts an end to it.

#include <string>

#include "record/health.h"
#include "record/run_filter.h"

namespace gpuidx::health {

// The least pressing first. From kDrain on, which no event asks for, the card must leave service.
enum class Action { kNone, kWatch, kUnknown, kDrain, kReset, kReboot, kReplace };

std::string_view action_name(Action action);
// A sentence on how to go about it.
std::string_view action_advice(Action action);

// Whose fault it is. kOther is usually the application's.
enum class Fault { kOther, kWarning, kFirmware, kHardware };

std::string_view fault_name(Fault fault);
Fault fault_of_xid(uint32_t xid);

// Whether the card, and not the job, may be to blame for what followed the Xid.
inline bool is_cards_fault(uint32_t xid) { return fault_of_xid(xid) >= Fault::kFirmware; }

// No collector sends this event. It is worked out from usage records, when asked.
constexpr const char* kSlowInJobs = "slow_in_jobs";

struct Meaning {
  Fault fault = Fault::kOther;
  Action action = Action::kNone;
  std::string text;       // "Xid 79, fell off the bus"
  std::string_view what;  // "fell off the bus"
};

Meaning meaning_of(const HealthEvent& event);

// Whether it is damage, which no reset or reboot mends.
bool is_lasting(const HealthEvent& event);

// Whether it is damage or the end of some, and so stays true however old it is.
bool tells_of_damage(const HealthEvent& event);

// For RecordFilter::keys: those that can be damage, and those that can count against a card,
// which are its faults and the Xids that warn of one.
NameSet damage_events();
NameSet incriminating_events();

// Whether `event` is over with a `recovered` whose "ends" is given.
bool is_ended_by(const HealthEvent& event, const std::string& ends);

// An Xid that asks for no repair is news for a day, and so is a card that came back.
bool has_lapsed(const HealthEvent& event, Time current);

inline bool is_same_trouble(const HealthEvent& a, const HealthEvent& b) {
  // An NVLink error that is not fatal must not take the place of one that is.
  return a.event == b.event && a.xid == b.xid &&
         (!a.xid || (a.detail == "fatal") == (b.detail == "fatal"));
}

}  // namespace gpuidx::health
