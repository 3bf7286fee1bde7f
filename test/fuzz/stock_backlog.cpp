#include "delivery/stock_backlog.h"
#include "support/shell.h"

namespace gpuidx::test {

void fuzz_stock_backlog(std::string_view input) {
  static const Scratch kScratch;
  read_stock_backlog(kScratch.write("state", input), "lab", false, [](const std::string& line) {
    if (line.find_first_of("\n\x1e") != std::string::npos) std::abort();
  });
}

}  // namespace gpuidx::test
