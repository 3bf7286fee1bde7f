#pragma once

#include "query/report.h"
#include "query/suspect_search.h"

namespace gpuidx::cli {

struct Findings {
  const Report& by_type;
  const Report& by_user;
  const Report& by_state;
  const SuspectAnswer& suspects;
  std::vector<HealthEvent> events;
};

std::string in_hours(double seconds);
std::string in_percent(double part, double whole);  // empty if there is no whole

// What a monthly meeting asks, and the answer to each, with which the page opens.
std::vector<std::pair<std::string, std::string>> first_answers(const Findings& found);

}  // namespace gpuidx::cli
