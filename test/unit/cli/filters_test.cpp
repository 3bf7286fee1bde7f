#include "cli/filters.h"

#include "support/check.h"

namespace gpuidx::test {
namespace {

RunFilter filter_from(const Strings& words) {
  return cli::read_filter({cli::filter_options(), words}, 1000);
}

}  // namespace

Test(filters, the_window_follows_sacct) {
  require_equal(filter_from({}).window.from, 1000);
  require_equal(filter_from({"-j", "1"}).window.from, 0);
  require_equal(filter_from({"-j", "1", "-S", "uts50"}).window.from, 50);
  // sacct would end this window where it starts, and find nothing.
  const Time before = now();
  require(filter_from({"-s", "F", "-S", "uts50"}).window.to >= before, "it ends now");
  require_error([] { filter_from({"-S", "uts9", "-E", "uts8"}); }, "after it ends");
}

Test(filters, reads_lists_as_sacct_does) {
  const RunFilter filter = filter_from({"-aXD", "-s", "f,Timeout", "-N", "n[08-09]", "-A", "Bio",
                                        "-M", "all", "--gpu=n1:0,2,n2_gpu1"});
  require_equal(filter.states, {"FAILED", "TIMEOUT"});
  require_equal(filter.nodes, {"n08", "n09"});
  require_equal(filter.accounts.count("bio"), 1);
  require_equal(filter.clusters, {});
  require(filter.gpus == std::set<Gpu>{{"n1", 0}, {"n1", 2}, {"n2", 1}}, "three GPUs");
  require_error([] { filter_from({"--gpu", "n1"}); }, "'n1' is not a GPU");
}

}  // namespace gpuidx::test
