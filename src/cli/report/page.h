#pragma once

#include <functional>
#include <set>
#include <string>

#include "cli/report/columns.h"
#include "query/breakage.h"
#include "query/holder_map.h"
#include "query/suspect_search.h"

namespace gpuidx::cli {

// The page of --html: charts, the GPU maps, the suspects, and the table asked for. The warnings
// given so far are on it too, since its reader does not see standard error.
std::string report_page(Reporter& reporter, const ReportColumns& columns);

// From here on, also in warnings, times read like "3 Mar 2026, 14:05".
void spell_times_for_a_page(const Window& window);

// "March 2026", "2 Mar 2026 to 8 Mar 2026", or from one time to another.
std::string period_name(const Window& window);

struct Findings {
  const Report& by_type;
  const Report& by_user;
  std::function<const Breakage&(const Report&)> breakage;  // in its period
  const SuspectAnswer& suspects;
};

std::string in_hours(double seconds);
std::string in_percent(double part, double whole);  // empty if there is no whole

// What a monthly meeting asks, and the answer to each, with which the page opens.
std::vector<std::pair<std::string, std::string>> first_answers(const Findings& found);

// Each is a cluster with a gpu_id, or with the name of a whole node.
using Outlined = std::set<std::pair<std::string, std::string>>;

// The headline figures beside those of the period before: a name, and one for each period.
std::vector<Cells> compared_figures(const Findings& found);

// A map of node by index: who holds each GPU, coloured by user.
std::string holder_map_html(const HolderMap& map, const Outlined& suspects);

// For how much of the window each was held, from a report by GPU.
std::string load_map_html(const Report& by_gpu, const Outlined& suspects);

// The class of the style sheet for the series of this rank; those past kSeriesColors share one.
constexpr size_t kSeriesColors = 7;
std::string series_color(size_t rank);

}  // namespace gpuidx::cli
