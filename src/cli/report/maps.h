#pragma once

// The page's two maps of node by index.

#include <set>
#include <string>

#include "query/holder_map.h"
#include "query/report.h"

namespace gpuidx::cli {

// Each is a cluster with a gpu_id, or with the name of a whole node.
using Outlined = std::set<std::pair<std::string, std::string>>;

// Who holds each GPU, coloured by user.
std::string holder_map_html(const HolderMap& map, const Outlined& suspects);

// For how much of the window each was held, from a report by GPU.
std::string load_map_html(const Report& by_gpu, const Outlined& suspects);

// The class of the style sheet for the series of this rank; those past kSeriesColors share one.
constexpr size_t kSeriesColors = 7;
std::string series_color(size_t rank);

}  // namespace gpuidx::cli
