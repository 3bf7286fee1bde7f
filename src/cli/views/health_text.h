#pragma once

#include "analysis/health/findings.h"
#include "cli/output/table.h"
#include "query/delivery_health.h"

namespace gpuidx::cli {

struct HealthAnswer {
  std::vector<health::Standing> findings;
  std::string local_cluster;

  Level level() const;
};

Table make_health_table(const Arguments& arguments, const std::string& default_format = "");

// What needs attention, or with --all every card.
void print_health(const Arguments& arguments, const HealthAnswer& answer);

}  // namespace gpuidx::cli
