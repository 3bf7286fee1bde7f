#include "base/host_list.h"

#include <random>
#include <set>

#include "support/check.h"

namespace gpuidx::test {

Test(host_list, expands_in_the_order_written) {
  require_equal(expand_hosts("gpu[09-11,7],a1"), {"gpu09", "gpu10", "gpu11", "gpu7", "a1"});
  require_equal(expand_hosts("r[1-2]n[1-2]x"), {"r1n1x", "r1n2x", "r2n1x", "r2n2x"});
  require_equal(expand_hosts(""), {});
}

Test(host_list, folds_without_mixing_paddings) {
  require_equal(fold_hosts({"n10", "n9", "n01", "n02", "login", "n9"}), "login,n[9,01-02,10]");
  require_equal(fold_hosts({"n8", "n9", "n10"}), "n[8-10]");
}

Test(host_list, names_what_is_wrong) {
  require_error([] { expand_hosts("n[1-"); }, "not closed");
  require_error([] { expand_hosts("n1]"); }, "not opened");
  require_error([] { expand_hosts("n[]"); }, "empty");
  require_error([] { expand_hosts("n[3-1]"); }, "'3-1' is not a range");
  require_error([] { expand_hosts("n[a]"); }, "'a' is not a range");
  require_error([] { expand_hosts("n[0-99999999999]"); }, "more than 1048576 hosts");
  require_error([] { expand_hosts("a[0-9999]b[0-9999]"); }, "more than 1048576 hosts");
}

Test(host_list, folding_then_expanding_keeps_the_set) {
  std::mt19937 random(1);
  const Strings prefixes = {"n", "gpu-", "r1n", ""};
  for (int round = 0; round < 300; ++round) {
    std::set<std::string> hosts;
    for (int i = 0; i < 30; ++i) {
      hosts.insert(
          fmt::format("{}{:0{}}", prefixes[random() % 4], random() % 14, 1 + random() % 3));
    }
    Strings again = expand_hosts(fold_hosts({hosts.begin(), hosts.end()}));
    std::sort(again.begin(), again.end());
    require_equal(again, {hosts.begin(), hosts.end()});
  }
}

}  // namespace gpuidx::test
