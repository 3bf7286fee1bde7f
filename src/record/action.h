#pragma once

#include "record/record.h"

namespace gpuidx {

// What an administrator's command did with --act.
struct Action {
  std::string cluster = "all";
  Time time = 0;
  std::string action;  // prune, forget, warn or cancel

  // Of prune: records of these kinds that ended before this are gone.
  Time before = 0;
  Strings kinds = {};

  // Of forget: the label. Until it has finished, `username` is whom it stands for.
  std::string label = {};
  std::string username = {};

  // Of warn and cancel.
  uint32_t jobid = 0;
  std::string run_id = {};
  Time idle_since = 0;
  std::string reason = {};
  std::optional<double> returned_gpu_seconds = {};  // up to the job's time limit
};

Record to_record(const Action& action);
// Throws Error.
Action action_from_json(const json::Value& record);

}  // namespace gpuidx
