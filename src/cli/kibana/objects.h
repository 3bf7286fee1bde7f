#pragma once

#include <string>

namespace gpuidx::cli::kibana {

// The saved objects, a line each, for the store with this job index. Without one they show every
// store on the server, and take slurm* for the job index.
std::string saved_objects(const std::string& job_index);

// Which documents an index pattern is for.
enum class Documents { kJobs, kGpus, kUsage, kSteps, kState };

// A pattern's list of fields and their formats, as JSON. Dashboards takes the list on trust.
std::string fields_of(Documents documents);
std::string formats_of(Documents documents);

}  // namespace gpuidx::cli::kibana
