#pragma once

#include <string>
#include <vector>

#include "query/run_review.h"

// A run's diagnosis in words.
namespace gpuidx::cli {

struct JobFinding {
  std::string_view kind;  // as in --json; empty for what only the page tells
  std::string text;
  Time time = 0;
  std::vector<Gpu> gpus = {};
  Strings nodes = {};
};

// In order of time; those without one come last.
std::vector<JobFinding> findings_of(const RunReview& review);

// Folded into ranges, and cut where that is still too long for a sentence.
std::string name_gpus(const std::vector<Gpu>& gpus);
std::string name_nodes(const Strings& nodes);

// "fell off the bus (Xid 79)"
std::string tell_event(const HealthEvent& event);

// "04:12:22", with the day if that is not the one on which the run ended.
std::string clock_time(Time time, const Run& run);

}  // namespace gpuidx::cli
