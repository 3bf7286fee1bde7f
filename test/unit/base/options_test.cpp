#include "base/options.h"

#include "support/check.h"

namespace gpuidx::test {
namespace {

Arguments sample_arguments(const Strings& words) {
  return {{{"nodelist|nodes", "Nw", "HOSTS", ""},
           {"noheader", "n", nullptr, ""},
           {"store", "", "STORE", "", "1", {0, 9}}},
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

Test(arguments, take_defaults_and_help_from_the_table) {
  require_equal(sample_arguments({}).number("store"), 1.0);
  require(!sample_arguments({}).has("store"), "a default is not given");
  require_error([] { sample_arguments({"--store=10"}).number("store"); }, "from 0 to 9");
  require_equal(describe_options({{"period", "p", "SECONDS", "how often", "5"}}),
                "Options:\n  -p, --period=SECONDS       how often (default: 5)\n");
}

Test(arguments, names_what_is_wrong_but_no_password) {
  require_error([] { sample_arguments({"-N"}); }, "-N needs a value");
  require_error([] { sample_arguments({"-nx"}); }, "option -x;");
  require_error([] { sample_arguments({"--no"}); }, "option --no;");
  require_error([] { sample_arguments({"--shop=u:secret@h"}); }, "option --shop;");
  require_error([] { sample_arguments({"-N", ","}).list("nodelist"); }, "empty list");
  require_error([] { sample_arguments({"--store=nan"}).number("store"); }, "not 'nan'");
}

}  // namespace gpuidx::test
