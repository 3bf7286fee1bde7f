#pragma once

#include <string>

#include "cli/job/findings.h"

namespace gpuidx::cli {

// Whether it was the hardware, in a sentence.
std::string hardware_verdict(const RunReview& review);

// The GPUs that the findings set apart from the run's others.
std::set<Gpu> singled_out_by(const std::vector<JobFinding>& findings, const RunReview& review);

// The verdict, the evidence, the use of its GPUs and what to do next, in 40 lines at most.
void print_job_page(const RunReview& review);

}  // namespace gpuidx::cli
