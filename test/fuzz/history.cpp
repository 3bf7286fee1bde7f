#include "import/history_parser.h"

namespace gpuidx::test {

void fuzz_history(std::string_view input) {
  HistoryParser parser("lab", {[](const Record& /*record*/, size_t /*line*/) {},
                               [](const std::string& /*reason*/, size_t /*line*/) {}, [] {}});
  for (const std::string_view line : split(input, '\n')) parser.add_line(line);
  parser.finish();
}

}  // namespace gpuidx::test
