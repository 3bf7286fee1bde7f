#include "analysis/rates.h"

namespace gpuidx::test {

void fuzz_rates(std::string_view input) {
  exact_amount(Rates(input).cost({}, {1, kMaxGpusPerRun}));
}

}  // namespace gpuidx::test
