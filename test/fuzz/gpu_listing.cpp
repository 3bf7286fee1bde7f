#include "node/card_mapping.h"

namespace gpuidx::test {

void fuzz_gpu_listing(std::string_view input) {
  node::place_gpus(node::parse_listing(input), {node::Identity{"", "", {"nvidia0"}}});
}

}  // namespace gpuidx::test
