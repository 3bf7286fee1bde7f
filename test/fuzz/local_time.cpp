#include "base/local_time.h"

namespace gpuidx::test {

void fuzz_local_time(std::string_view input) {
  cli::format_local_time(cli::parse_local_time(input));
}

}  // namespace gpuidx::test
