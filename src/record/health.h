#pragma once

#include <optional>
#include <string>

#include "record/record.h"

namespace gpuidx {

// Something that happened to one card, held or free. What to do about it is decided when asked.
struct HealthEvent {
  std::string cluster;
  Gpu gpu;
  std::string gpu_uuid;
  Time time = 0;
  // xid, lost, ecc_uncorrected, row_remap_failed, row_remap_pending, link_degraded, slowdown or
  // recovered
  std::string event;
  std::optional<uint32_t> xid = {};
  std::optional<int64_t> count = {};  // of errors, or of repeats that were folded into this one
};

Record to_record(const HealthEvent& event);
// The GPU may be given by gpu_id alone. Throws Error.
HealthEvent health_event_from_json(const json::Value& record);

}  // namespace gpuidx
