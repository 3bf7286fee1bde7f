#include "record/gpu.h"

#include "support/check.h"

namespace gpuidx::test {
namespace {

std::string ids_of(std::string_view text) {
  Strings ids;
  for (const Gpu& gpu : parse_gpus(text)) ids.push_back(gpu.id());
  return join(ids, " ");
}

}  // namespace

Test(gpu, names_are_read_in_every_spelling) {
  require_equal(ids_of("n1:2"), "n1_gpu2");
  require_equal(ids_of("my_gpu1_gpu10"), "my_gpu1_gpu10");
  require_equal(ids_of("n1:0,2-3,n[2-3]:1"), "n1_gpu0 n1_gpu2 n1_gpu3 n2_gpu1 n3_gpu1");
  for (const char* text : {"n1", "n1:", ":2", "2", "n1:x", "n1:0,n2"}) {
    require_error([&] { parse_gpus(text); }, "is not a GPU");
  }
  require_error([] { parse_gpus("n1:70000"); }, "above the limit of 65535");
  require_error([] { parse_gpus("n[1-1000]:0-9999"); }, "more than 1048576 GPUs");
}

Test(gpu, index_lists_are_sorted_and_folded) {
  require_equal(parse_indices("7,0,2-3,3"), {0, 2, 3, 7});
  require_equal(format_indices({0, 2, 3, 4, 7, 8}), "0,2-4,7-8");
  for (const char* text : {"", "1,", "3-1", "-1", "a"}) {
    require_error([&] { parse_indices(text); }, "not a list");
  }
}

Test(gpu, a_tres_string_gives_totals_or_nothing) {
  require_equal(gpu_tres(*allocation_from_tres("cpu=4,gres/gpu=5,gres/gpu:a100=3,gres/gpumem=9G")),
                "gres/gpu=5,gres/gpu:a100=3");
  require_equal(gpu_count(*allocation_from_tres("gres/gpu:t4=2")), 2);
  require(!allocation_from_tres("cpu=4,node=1"), "untracked GPUs must be unknown, not none");
}

}  // namespace gpuidx::test
