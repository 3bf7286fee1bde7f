#pragma once

#include <string>

#include "cli/report/columns.h"

namespace gpuidx::cli {

// The page of --html: charts, the GPU maps, the suspects, and the layout's table. The warnings
// given so far are on it too, since its reader does not see standard error.
std::string report_page(Reporter& reporter, const ReportColumns& layout);

}  // namespace gpuidx::cli
