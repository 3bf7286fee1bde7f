#pragma once

#include "record/gpu_time.h"
#include "record/run.h"

namespace gpuidx {

// A key of --by.
struct GroupKey {
  const char* name;
  const char* title;
  const char* json_key;
  const char* if_none;                          // what people see where a group has no name
  std::string (*of_run)(const Run&) = nullptr;  // null for a key of single GPUs or of time
  bool is_in_gpu_documents = false;     // under json_key, so that a search server can sum by it
  const char* calendar_form = nullptr;  // strftime's; a period ends where this text changes

  Dimension dimension() const;
};

const GroupKey& key_of(Dimension dimension);

// Which keys a command takes: all, or those that have one value for a whole run.
enum class KeysOf { kGpuTime, kRuns };

// "cluster, user, account", for the help.
const char* group_key_names(KeysOf which);

// Each key once, by its name, its plural or its JSON key. Throws Error for any other item.
std::vector<const GroupKey*> parse_group_keys(const Strings& items, KeysOf which);

// The dimensions with those that they imply.
std::set<Dimension> with_implied(std::set<Dimension> by);

}  // namespace gpuidx
