#include "base/options.h"

#include "support/check.h"

namespace gpuidx::test {
namespace {

cli::Arguments sample_arguments(const Strings& words) {
  return {{{"nodelist|nodes", "Nw", "HOSTS", ""},
           {"noheader", "n", nullptr, ""},
           {"store", "", "STORE", ""}},
          words};
}

}  // namespace

Test(arguments, reads_every_spelling_and_joins_lists) {
  const auto arguments = sample_arguments(
      {"a", "-nNx[1,2]", "-w", "y, z", "--nodes=v", "--sto", "s", "-", "--", "-n"});
  require_equal(arguments.list("nodelist"), {"x[1,2]", "y", "z", "v"});
  require_equal(arguments.value("store"), "s");
  require_equal(arguments.operands(), {"a", "-", "-n"});
  require(arguments.has("noheader"), "-n was given");
}

Test(arguments, names_what_is_wrong_but_no_password) {
  require_error([] { sample_arguments({"-N"}); }, "-N needs a value");
  require_error([] { sample_arguments({"-nx"}); }, "option -x;");
  require_error([] { sample_arguments({"--no"}); }, "option --no;");
  require_error([] { sample_arguments({"--shop=u:secret@h"}); }, "option --shop;");
  require_error([] { sample_arguments({"-N", ","}).list("nodelist"); }, "empty list");
  require_error([] { sample_arguments({"--store=nan"}).number("store", 1, 0, 9); }, "not 'nan'");
}

}  // namespace gpuidx::test
