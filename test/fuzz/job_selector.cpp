#include "record/run_filter.h"

namespace gpuidx::test {

void fuzz_job_selector(std::string_view input) { parse_job_selector(input); }

}  // namespace gpuidx::test
