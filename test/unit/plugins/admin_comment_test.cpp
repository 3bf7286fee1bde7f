#include "plugins/jobcomp/gpuidx/admin_comment.h"

#include "support/check.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

bool is_node(const std::string& name) { return starts_with(name, "n"); }

std::string comment_after(std::string_view before, const std::string& gpus,
                          bool has_earlier_run = true) {
  return with_gpus_word(before, make_run(1, 1, 2, gpus).holds(), has_earlier_run, is_node);
}

}  // namespace

Test(admin_comment, keeps_the_sites_text_and_replaces_an_earlier_runs) {
  require_equal(comment_after("", "n1:0,2"), "gpus=n1:0,2");
  require_equal(comment_after("wants  gpus=4 gpus=n9:1 soon", "n2:1,n10:0-1"),
                "wants  gpus=4 soon gpus=n2:1,n10:0-1");
  require_equal(comment_after("note gpus=n9:1", ""), "note");
}

Test(admin_comment, keeps_a_sites_word_that_looks_like_ours) {
  for (const std::string word :
       {"gpus=a100:4", "gpus=", "gpus=a100:1,v100:2", "gpus=n[1:4", "gpus=:4"}) {
    require_equal(comment_after(word, "n1:0"), word + " gpus=n1:0");
    require_equal(comment_after(word + " gpus=n1:0", ""), word);
  }
  require_equal(comment_after("gpus=n1:4", "n1:0", false), "gpus=n1:4 gpus=n1:0");
  require_equal(comment_after("gpus=n1:4 gpus=n1:0", "n1:0", false), "gpus=n1:4 gpus=n1:0");
  require_equal(comment_after("gpus=n1:4 gpus=n1:0", "n2:1"), "gpus=n1:4 gpus=n2:1");
}

Test(admin_comment, stays_short_for_large_jobs) {
  GpuAllocation regular;
  GpuAllocation ragged;
  for (uint32_t node = 1; node <= 2048; ++node) {
    regular.push_back({fmt::format("n{}", node), "gpu", "", {0, 1, 2, 3}, 0, {}, 0});
    ragged.push_back({fmt::format("n{}", node), "gpu", "", {node % 8}, 0, {}, 0});
  }
  require_equal(with_gpus_word("", regular, false, is_node), "gpus=n[1-2048]:0-3");
  const std::string cut = with_gpus_word("note", ragged, false, is_node);
  require(cut.size() < 1020 && ends_with(cut, "+"), cut);
  require_equal(with_gpus_word(cut, {}, true, is_node), "note");
}

}  // namespace gpuidx::test
