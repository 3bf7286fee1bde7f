#pragma once

#include <string>

#include "cli/report/columns.h"

namespace gpuidx::cli {

// The page of --html: charts, the GPU maps, the suspects, and the table asked for. The warnings
// given so far are on it too, since its reader does not see standard error.
std::string report_page(Reporter& reporter, const ReportColumns& columns);

}  // namespace gpuidx::cli
