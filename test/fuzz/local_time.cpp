#include "base/local_time.h"

namespace gpuidx::test {

void fuzz_local_time(std::string_view input) { format_local_time(parse_local_time(input)); }

}  // namespace gpuidx::test
