#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "record/record.h"

namespace gpuidx {

// How often a sender renews its status, and the age at which readers stop trusting it.
constexpr Time kStatusPeriod = 30;
constexpr Time kStatusMaxAge = 4 * kStatusPeriod;

// What a cluster's sender last said of its own progress. It is stored as the kind "mark".
struct DeliveryStatus {
  std::string cluster;
  std::string version;       // of gpuidx; empty before 2.0.0
  Time recording_since = 0;  // into this store
  // When slurmctld may have run without the plugin since, or with another store, oldest first. Runs
  // that ended in one of these may be missing.
  std::vector<Window> not_recording;
  Time seen = 0;
  Time delivered_through = 0;  // every run that ended earlier is stored, set aside or dropped
  int64_t backlog = 0;
  Time oldest_waiting = 0;
  int64_t set_aside = 0;
  int64_t dropped = 0;
  Time last_dropped = 0;
  int64_t gpu_backlog = 0;  // runs whose GPU documents wait
  int64_t gpu_dropped = 0;  // runs whose GPU documents were given up, and need a rebuild
  std::string last_error;
  Time last_error_time = 0;
  bool failing = false;       // last_error still stands
  std::string forward;        // the plugin that runs behind ours
  std::string forward_error;  // why it misses jobs just now
  std::string privacy_error;  // why a directory store is not as open or closed as Slurm is
  Strings uncounted_gres;     // GresTypes that are not taken for GPUs
  DiskRoom store_room;        // of a directory
  DiskRoom spool_room;

  // Gives up the claim to any earlier time.
  void begin_at(Time time);

  // Past kMaxWindows, the closest two become one, which only ever adds to what is unknown.
  static constexpr size_t kMaxWindows = 64;
  void add_not_recording(Window window);

  bool is_behind(Time time) const {
    return backlog > 0 && (failing || time - oldest_waiting > kMinute);
  }
  bool gpu_documents_complete() const { return gpu_backlog == 0 && gpu_dropped == 0; }
};

enum class Supply { kAmple, kLow, kGone };
// Low is early enough to act on: a tenth of a small disk, and some three million jobs on a large
// one.
Supply supply_of(const DiskRoom& space);

// Adds the members other than cluster and @start.
void add_delivery_status_fields(json::Builder& out, const DeliveryStatus& status);

Record to_record(const DeliveryStatus& status);
DeliveryStatus delivery_status_from_json(const json::Value& record);

}  // namespace gpuidx
