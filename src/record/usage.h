#pragma once

#include <optional>
#include <string>
#include <vector>

#include "record/gpu.h"
#include "record/record.h"

namespace gpuidx {

// A GPU is idle while its utilisation, in percent, is below this.
constexpr double kIdleBelow = 5;

// A step of a timeline in which nothing was measured.
constexpr int8_t kNoSample = -1;
constexpr size_t kMaxTimelineSteps = 86400;

// What a card did in one step of a timeline, beside its utilisation.
struct Vitals {
  int memory_util = kNoSample;  // the highest, in percent, so that 0 means none at all
  int watts = kNoSample;
  int megahertz = kNoSample;  // of its cores, while it was busy
};

// A card that waits for others in a collective runs a kernel that touches no memory.
inline bool is_spinning(int util, const Vitals& vitals) {
  return util >= 99 && vitals.memory_util == 0;
}

// Members that a record has only if its timelines show some time of spinning, or of work under
// 1,000 MHz. They judge nothing, and let a store find the few jobs that are worth a closer look.
constexpr const char* kSpinningSeconds = "spinning_seconds";
constexpr const char* kLowClockSeconds = "low_clock_seconds";

// One job on one GPU for one stretch of observation. What was not measured is absent.
struct Usage {
  std::string cluster;
  uint32_t jobid = 0;
  std::string username;
  Gpu gpu;
  std::string gpu_uuid;
  Time start = 0;
  Time end = 0;
  std::optional<double> sampled_seconds = {};
  std::optional<double> idle_seconds = {};
  std::optional<double> util_mean = {};
  std::optional<double> util_max = {};
  std::optional<int64_t> mem_max_bytes = {};
  std::optional<int64_t> mem_total_bytes = {};
  std::optional<double> energy_joules = {};
  std::vector<uint32_t> xids = {};
  std::string unmeasured = {};  // why samples are missing, as doc/reference/collector.md lists
  Time timeline_step = 0;
  std::vector<int8_t> util_timeline = {};  // mean percent in each step from `start`; may be empty
  // The seconds of work in each step, which a mean can hide. Needless if all or none were idle.
  std::vector<uint32_t> busy_timeline = {};
  std::vector<Vitals> vitals_timeline = {};  // with the same steps, or empty

  // Reports add up the records of one job and GPU. Their sum has only its times, seconds, mean and
  // energy. One is uneven if that hides something: some of its records had no energy.
  enum Form { kRecord, kSum, kUnevenSum };
  Form form = kRecord;

  // Whether those figures say all that a report needs, without the timeline.
  bool can_be_summed() const {
    return sampled_seconds ? idle_seconds && util_mean : !idle_seconds && !energy_joules;
  }
  void add(const Usage& sum);

  // Backwards for a step that lies past the end.
  Window step_span(size_t step) const {
    const Time from = start + static_cast<Time>(step) * timeline_step;
    return {from, std::min(from + timeline_step, end)};
  }
};

// Those two members, where the record is to have them.
std::vector<std::pair<const char*, Time>> search_marks(const Usage& usage);

// Adds timeline_step and util_timeline, unless there are no steps.
void add_timeline(json::Builder& out, Time step, const std::vector<int8_t>& util);

Record to_record(const Usage& usage);

// A stretch that is still open, in place of the last one on its GPU.
Record to_latest_record(const Usage& usage);

// Reads either kind. The GPU may be given by gpu_id alone. Throws Error.
Usage usage_from_json(const json::Value& record);

}  // namespace gpuidx
