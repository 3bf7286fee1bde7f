#include "node/step_relay.h"

namespace gpuidx::test {

void fuzz_job_hold(std::string_view input) { node::parse_hold(input); }

void fuzz_step_line(std::string_view input) { to_record(node::parse_step_line(input).step); }

}  // namespace gpuidx::test
