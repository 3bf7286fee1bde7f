#include "cli/suspects/repairs.h"

namespace gpuidx::test {

void fuzz_repairs(std::string_view input) { cli::parse_repairs(split_list(input), {}); }

}  // namespace gpuidx::test
