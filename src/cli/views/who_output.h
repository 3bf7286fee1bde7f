#pragma once

#include "analysis/health/card_history.h"
#include "cli/output/table.h"
#include "query/holder_map.h"

namespace gpuidx::cli {

Table make_who_table(const Arguments& arguments, const std::string& default_format = "");

// A row for each node and a column for each index, with a key to the signs.
void print_gpu_grid(const HolderMap& map);

// A row for each job on the map.
void print_gpu_holders(const HolderMap& map);

// A row, or with --json an object, for each GPU and holder.
void print_gpu_list(const Arguments& arguments, const HolderMap& map,
                    const health::CardHistory& cards);

}  // namespace gpuidx::cli
