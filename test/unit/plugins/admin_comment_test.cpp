#include "plugins/jobcomp/gpuidx/admin_comment.h"

#include "support/check.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

std::string comment_after(std::string_view before, const std::string& gpus) {
  return with_gpus_word(before, make_run(1, 1, 2, gpus).holds());
}

}  // namespace

Test(admin_comment, keeps_the_sites_text_and_replaces_an_earlier_runs) {
  require_equal(comment_after("", "n1:0,2"), "gpus=n1:0,2");
  require_equal(comment_after("wants  gpus=4 gpus=n9:1 soon", "n2:1,n10:0-1"),
                "wants  gpus=4 soon gpus=n2:1,n10:0-1");
  require_equal(comment_after("note gpus=n9:1", ""), "note");
}

Test(admin_comment, stays_short_for_large_jobs) {
  GpuAllocation regular;
  GpuAllocation ragged;
  for (uint32_t node = 1; node <= 2048; ++node) {
    regular.push_back({fmt::format("n{}", node), "gpu", "", {0, 1, 2, 3}, 0, {}, 0});
    ragged.push_back({fmt::format("n{}", node), "gpu", "", {node % 8}, 0, {}, 0});
  }
  require_equal(with_gpus_word("", regular), "gpus=n[1-2048]:0-3");
  const std::string cut = with_gpus_word("note", ragged);
  require(cut.size() < 1020 && ends_with(cut, "+"), cut);
  require_equal(with_gpus_word(cut, {}), "note");
}

}  // namespace gpuidx::test
