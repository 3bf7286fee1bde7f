#pragma once

#include <map>
#include <string>
#include <vector>

#include "record/delivery_status.h"
#include "store/reader.h"

namespace gpuidx {

// The exit statuses of a monitoring plugin.
enum class Level { kOk = 0, kWarning = 1, kCritical = 2, kUnknown = 3 };

std::string level_name(Level level);

// The programs of one version that write to a cluster's store.
struct Writers {
  bool has_plugin = false;
  bool has_census = false;
  Strings collectors;  // their nodes
};

// How delivery stands for one cluster.
struct Health {
  DeliveryStatus sender;
  bool has_status = true;   // false if nothing is known of the sender
  bool from_spool = false;  // counted just now, rather than read from the store
  Level level = Level::kOk;
  Strings problems = {};
  // By version, which is empty for those that state none.
  std::map<std::string, Writers> writers = {};

  static Health without_sender(Level level, std::string problem) {
    return {{}, false, false, level, {std::move(problem)}};
  }
  void add_problem(Level problem_level, std::string problem);
};

// Finds the writers that have reported within the last day.
void add_writers(Health& health, Reader& store, Time current);

// Ages of the oldest waiting record at which the level rises.
struct AgeLimits {
  Time warning = 5 * kMinute;
  Time critical = kHour;
};

// Adds the problems that the sender reports.
void judge(Health& health, const AgeLimits& limits, Time current);

std::string health_to_text(const Health& health, Time current);
std::string health_to_json(const Health& health, Time current);
std::string health_to_prometheus(const std::vector<Health>& clusters, Time current);

}  // namespace gpuidx
