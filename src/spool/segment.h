#pragma once

// One file of a queue, with the small file beside it that says how far it has been delivered.

#include <string>

#include "spool/environment.h"
#include "spool/framing.h"

namespace gpuidx::spool {

// A writer appends only while it touched its segment less than kLease ago, and others take a
// segment for abandoned only once they have seen it untouched for kAbandoned. Neither needs a
// lock, or the hosts' clocks to agree.
constexpr Time kLease = 2 * kMinute;
constexpr Time kAbandoned = 10 * kMinute;

// Names the time, this running kernel and this process.
std::string new_segment_name();

// Oldest first.
Strings list_segments(const std::string& queue);

enum class Author {
  kElsewhere,  // on another host, or before a reboot
  kHere,
  kDead,
};
Author author_of(const std::string& segment_name);

struct Position {
  uint64_t offset = 0;
  uint64_t number = 0;  // of the frame expected there
};

// The start of the segment if none is saved, or if it is damaged: sending again is harmless.
Position load_position(const std::string& segment_path);
void save_position(const std::string& segment_path, const Position& position);
void remove_position(const std::string& segment_path);

struct Tail {
  uint64_t records = 0;  // ever written to the segment
  bool sealed = false;
};
Tail read_tail(const File& segment);

struct Backlog {
  int64_t records = 0;
  Time oldest = 0;
  bool has_damage = false;  // ahead of what waits in a segment, and not yet counted as lost
};
// Adds what waits in the queue to `backlog`.
Backlog measure_backlog(const std::string& queue, Backlog backlog = {});

}  // namespace gpuidx::spool
