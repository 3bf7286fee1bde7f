#include "spool/framing.h"

namespace gpuidx::test {

void fuzz_spool_entry(std::string_view input) {
  while (const auto piece = spool::next_piece(input, true)) {
    if (piece->size == 0 || piece->size > input.size()) std::abort();
    input.remove_prefix(piece->size);
  }
}

}  // namespace gpuidx::test
