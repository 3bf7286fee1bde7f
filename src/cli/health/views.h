#pragma once

#include "analysis/health/findings.h"
#include "cli/output/table.h"
#include "query/delivery_health.h"
#include "query/happenings.h"

namespace gpuidx::cli {

struct HealthAnswer {
  std::vector<health::Standing> findings;  // never empty, the most pressing first
  std::string local_cluster;
  bool shows_all = false;

  Level level() const;
};

std::vector<Column> standing_columns();
void print_health(const Arguments& arguments, const HealthAnswer& answer);

std::vector<Column> happening_columns();
void print_happenings(const Arguments& arguments, const std::vector<Happening>& happenings,
                      const Window& window);

}  // namespace gpuidx::cli
