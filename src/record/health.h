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
  std::string event;  // xid, lost, recovered and so on; doc/format.md lists them
  std::optional<uint32_t> xid = {};
  std::optional<int64_t> count = {};  // of errors, or of repeats that were folded into this one
  std::string ends = {};    // of `recovered`: the event that is over; empty for all that can pass
  std::string detail = {};  // "heat", "x4 of x16", "fatal"
  std::optional<uint32_t> pid = {};  // that the driver named with an Xid
};

// One of Slurm's GPUs, as its collector sees it.
struct WatchedGpu {
  uint32_t index = 0;
  std::string uuid = {};
  std::string trouble = {};  // why nothing is known of it just now
  std::optional<double> energy_counter = {};
  int64_t nvlinks = 0;  // the most that have been up since the node's boot
};

// A collector's sign of life, with all that it knows of its cards' health.
struct CollectorReport {
  std::string cluster;
  std::string node;
  Time seen = 0;
  Time max_gap = 0;  // it is silent if no other report follows within this time
  Time booted = 0;
  uint32_t pid = 0;
  bool has_stopped = false;
  std::vector<WatchedGpu> gpus = {};
  std::vector<HealthEvent> open = {};  // the events that are not over
};

// A collector keeps its report for `health --local` in its jobs directory, as NODE and this.
constexpr std::string_view kLocalReportSuffix = ".health";
constexpr const char* kDefaultJobsDirectory = "/run/gpuidx-node";

// GPUIDX_JOBS_DIR, or the default.
std::string usual_jobs_directory();

// The job that holds a drained card locks a file there, which has this name and then the IDX.
// Only root can open it.
std::string drain_mark_prefix(const std::string& jobs_directory, const std::string& node);
bool is_marked_drained(const std::string& jobs_directory, const Gpu& gpu);

Record to_record(const HealthEvent& event);
// The GPU may be given by gpu_id alone. Throws Error.
HealthEvent health_event_from_json(const json::Value& record);

Record to_record(const CollectorReport& report);
// Throws Error.
CollectorReport collector_report_from_json(const json::Value& record);

}  // namespace gpuidx
