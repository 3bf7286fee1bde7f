#pragma once

#include <optional>
#include <string>

#include "record/record.h"

namespace gpuidx {

// One step of a job on one node.
struct Step {
  std::string cluster;
  uint32_t jobid = 0;
  std::string username;
  std::string node;
  std::string step_id;  // as sacct writes it after the dot
  Time start = 0;
  Time end = 0;
  Indices gpus;

  // Of the first task to fail here.
  std::string exit_code = "0:0";
  int64_t failed_at = 0;                // in milliseconds; 0 if none failed
  std::optional<uint32_t> failed_task;  // its rank within the whole step
  Indices failed_gpus;  // its own, where it was bound to fewer than the step had, or its worker's

  // Above 1, the record stands for that many steps with these GPUs and this exit code, from
  // `step_id` to `last_step_id`.
  uint32_t count = 1;
  std::string last_step_id;

  // Of the first process on a GPU to die before the task did. `failed_at` is then that one's.
  std::string worker_exit_code = {};

  bool has_failed() const { return exit_code != "0:0"; }

  // Of one that has failed, as closely as its record tells: when, in milliseconds, and where.
  int64_t failure_time() const { return failed_at != 0 ? failed_at : end * 1000; }
  const Indices& failure_gpus() const { return failed_gpus.empty() ? gpus : failed_gpus; }
};

Record to_record(const Step& step);
// Throws Error.
Step step_from_json(const json::Value& record);

}  // namespace gpuidx
