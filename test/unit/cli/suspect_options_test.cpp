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
  Suspicion row;
  row.verdict = suspects::Verdict::kSuspect;
  row.cluster = "lab";
  row.node = "gpu-01.a";
  row.index = 2;
  row.tally = {14, 13};
  row.xids = {{2, 79, 0}};
  require_equal(cli::drain_command(row, "lab"),
                "scontrol update NodeName=gpu-01.a State=DRAIN "
                "Reason='gpuidx: GPU IDX 2 suspect (gpu-01.a:2): 13 of 14 runs failed, Xid 79'");
  require_equal(cli::drain_command("n1", "lab", "", "it's \\ \"bad\"!\n"),
                "scontrol update NodeName=n1 State=DRAIN Reason='gpuidx: it_s _ _bad___'");
  require_contains(cli::drain_command(row, "other"), "scontrol -M lab update ");
  for (const char* node :
       {"n1;true", "$(true)", "n1 n2", "n1,n2", "n[1-9]", "all", "n'", "n1\n", ""}) {
    row.node = node;
    require_equal(cli::drain_command(row, "lab"), "");
  }
  row.node = "n1";
  row.cluster = "a b";
  require_equal(cli::drain_command(row, "lab"), "");
  row.verdict = suspects::Verdict::kOneUser;
  require_equal(cli::drain_command(row, ""), "");
}

}  // namespace gpuidx::test
