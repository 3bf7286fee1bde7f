#pragma once

#include "record/record.h"

namespace gpuidx {

// What an administrator's command did with --act.
struct Action {
  std::string cluster = "all";
  Time time = 0;
  std::string
      action;  // prune, forget, drain, resume, or the watchdog's attempt, warn, cancel or abandon

  // Of prune: records of these kinds that ended before this are gone.
  Time before = 0;
  Strings kinds = {};

  // Of forget: the label, and the digests by which the person's names are known again.
  std::string label = {};
  Strings digests = {};

  // Of the watchdog.
  std::string username = {};
  uint32_t jobid = 0;
  std::string run_id = {};
  Time idle_since = 0;
  std::string reason = {};
  std::optional<double> returned_gpu_seconds = {};  // up to the job's time limit
  Time grace = 0;            // of a warning: after how long, it said, the job would be cancelled
  std::string attempt = {};  // ties an attempt to the record of how it ended

  // Of drain and resume, which also have a reason, and the name of who did it.
  std::string node = {};
  std::optional<uint32_t> gpu_index = {};  // absent for the whole node
  std::string gpu_uuid = {};

  Gpu gpu() const { return {node, gpu_index.value_or(0)}; }
  std::string place() const { return gpu_index ? gpu().label() : node; }
};

Record to_record(const Action& action);
// Throws Error.
Action action_from_json(const json::Value& record);

}  // namespace gpuidx
