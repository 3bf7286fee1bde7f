#include "node/holds.h"

namespace gpuidx::test {

void fuzz_job_hold(std::string_view input) { node::parse_hold(input); }

}  // namespace gpuidx::test
