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

// What a monthly meeting asks, and the answer to each, with which the page opens.
std::vector<std::pair<std::string, std::string>> first_answers(const Findings& found);

}  // namespace gpuidx::cli
