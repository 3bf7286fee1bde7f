#include "base/local_time.h"
#include "cli/suspects/repairs.h"
#include "cli/suspects/words.h"
#include "cli/views/drain.h"
#include "support/check.h"

namespace gpuidx::test {

Test(suspects_options, repairs_name_cards_nodes_or_the_selection) {
  const Time first = parse_local_time("2020-03-01");
  const Time second = parse_local_time("2020-03-02T03:14");
  const auto repairs =
      cli::parse_repairs(split_list("n1:0,2@2020-03-01,n[2,3]@2020-03-02T03:14"), {});
  require_equal(repairs.of({"n1", 0}), first);
  require_equal(repairs.of({"n1", 1}), 0);
  require_equal(repairs.of({"n1", 2}), first);
  require_equal(repairs.of({"n3", 7}), second);

  RunFilter filter;
  filter.gpus = {{"n4", 1}};
  require_equal(cli::parse_repairs({"2020-03-01"}, filter).of({"n4", 1}), first);

  require_error([] { cli::parse_repairs({"2020-03-01"}, {}); }, "does not say what was repaired");
  require_error([] { cli::parse_repairs({"n1:0@now+1day"}, {}); }, "in the future");
  require_error([] { cli::parse_repairs({"n1:0@now", "n2"}, {}); }, "'n2' lacks its @TIME");
}

Test(suspects_options, the_drain_command_is_safe_or_absent) {
  health::Standing card{{"lab", {"gpu-01.a", 2}}, false, health::Action::kDrain};
  require_equal(cli::drain_command(card, "lab"), "gpuidx drain gpu-01.a:2 --act");
  require_equal(cli::drain_command(card, "other"), "gpuidx drain -M lab gpu-01.a:2 --act");
  card.problems = {{"lab", card.card.gpu, "", 1, "xid", 79}};
  require_equal(cli::drain_command(card, "lab"), "gpuidx drain gpu-01.a --act");
  for (const char* node :
       {"n1;true", "$(true)", "n1 n2", "n1,n2", "n[1-9]", "all", "n'", "n1\n", ""}) {
    card.card.gpu.node = node;
    require_equal(cli::drain_command(card, "lab"), "");
  }
  card.card = {"a b", {"n1", 2}};
  require_equal(cli::drain_command(card, "lab"), "");
  card.outage.emplace();
  require_equal(cli::drain_command(card, ""), "");
}

}  // namespace gpuidx::test
