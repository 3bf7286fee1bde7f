#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/utc.h"
#include "record/gpu.h"
#include "record/state.h"

namespace gpuidx {

// A field of the job record that we carry along without interpreting it.
struct CarriedField {
  std::string key;
  std::string json;
};

// The foreign formats that runs are imported from, the least exact first.
constexpr std::string_view kImportedSources[] = {"filetxt", "scontrol", "stock", "sacct"};

// How the label starts that stands for a forgotten person.
constexpr std::string_view kForgotten = "forgotten-";

// The name of root's jobs that hold a card out of service. No user can own one.
constexpr const char* kDrainJob = "gpuidx-drain";
constexpr const char* kDrainUser = "root";

// One stretch of one job on one set of resources. Members are named as in doc/format.md; an empty
// text, like a time of 0, is absent.
struct Run {
  std::string run_id;
  std::string source = "plugin";  // slurmctld while it is live, or one of kImportedSources
  std::string cluster;
  uint32_t jobid = 0;
  std::optional<uint32_t> array_job_id;
  std::optional<uint32_t> array_task_id;
  uint32_t het_job_id = 0;
  uint32_t het_job_offset = 0;
  std::optional<uint32_t> restart_cnt;

  std::string job_name;
  std::string username;
  std::optional<uint32_t> user_id;
  std::string groupname;
  std::optional<uint32_t> group_id;
  std::string account;
  std::string partition;
  std::string qos;
  std::string reservation_name;

  RunState state;
  std::string exit_code;  // code:signal
  std::string failed_node;
  std::optional<bool> batch;  // false for an allocation of srun or salloc
  // These four are read from carried fields.
  std::string failed_step_code;  // derived_ec, the worst exit of the job's steps, unless it is 0:0
  std::string wc_key;
  std::string parent_accounts;  // as in /root/vision/retina
  std::optional<Time> wait;     // from when it could have started until it did
  Time submit = 0;
  Time start = 0;
  Time end = 0;                // of a live run: when slurmctld was asked
  Time suspended_seconds = 0;  // in all
  Time suspended_until = 0;    // when its last suspension ended; `end` if that lasted

  std::string nodes;  // a host list; empty if the job never started
  std::optional<uint32_t> total_nodes;
  std::optional<uint32_t> total_cpus;
  std::optional<GpuAllocation> gpu_alloc;  // absent is unknown, empty is none
  std::string incomplete;                  // why the job could not be read whole

  std::vector<CarriedField> carried;

  Time elapsed() const { return start != 0 && end > start ? end - start : 0; }
  bool is_live() const { return state == State::kRunning || state == State::kSuspended; }

  // Its GPUs were down, and nobody's.
  bool is_drain() const { return job_name == kDrainJob && username == kDrainUser; }

  // Whether we saw it ourselves. Such a run outranks an imported copy.
  bool is_first_hand() const { return !contains(kImportedSources, source); }

  // What is known of its GPUs; empty also when nothing is.
  const GpuAllocation& holds() const;

  // Whether the indices of any of its GPUs are known.
  bool has_indices() const;

  // Adds a reason to `incomplete`, once.
  void note_incomplete(const std::string& reason);

  // The carried field's JSON, or null.
  const std::string* find_carried(std::string_view key) const;
  void drop_carried(std::string_view key);
  // Its value; empty unless it is a text.
  std::string carried_text(std::string_view key) const;
  // In seconds; nothing if it had none, or that is not known.
  std::optional<Time> time_limit() const;

  // Whether `gpuidx forget` has taken its owner out.
  bool is_forgotten() const { return starts_with(username, kForgotten) && job_name == username; }
};

// As sacct writes it: 812, 812_4 or 812+1.
std::string job_label(const Run& run);

// The account above the run's own, as it was when the run ended; empty if that is not known.
std::string_view parent_account(const Run& run);

// The time inside the run's id, which also picks the month that it is stored under.
Time id_time(const Run& run);

// Comes out the same from the hook, sacct, a stock document and a running job.
std::string make_run_id(const Run& run);

// As sacct shows a wait status: "code:signal".
std::string format_exit_code(uint32_t wait_status);

}  // namespace gpuidx
