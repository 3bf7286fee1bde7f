// jobs and common by step, from records as another tool would write them.
#include "support/check.h"
#include "support/cluster.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

using Ask = std::function<Result(const std::string&)>;

// Jobs 812 and 840 hold all of n1, and 812 also n2:0. Both complete.
constexpr const char* kSteps = R"(
{"kind":"step","jobid":812,"step_id":"batch","node":"n1","gpu_ids":["n1_gpu0","n1_gpu1","n1_gpu2","n1_gpu3"],"@start":"2026-03-01T00:00:00","@end":"2026-03-01T01:00:00","exit_code":"0:0"}
{"kind":"step","jobid":812,"step_id":"2","node":"n1","gpu_ids":["n1_gpu1","n1_gpu2"],"@start":"2026-03-01T00:10:00","@end":"2026-03-01T00:20:00","exit_code":"0:11","failed_at":"2026-03-01T00:19:59.25","failed_gpu_ids":["n1_gpu2"]}
{"kind":"step","jobid":812,"step_id":"2","node":"n2","gpu_ids":["n2_gpu0"],"@start":"2026-03-01T00:10:00","@end":"2026-03-01T00:20:00","exit_code":"0:0"}
{"kind":"step","jobid":812,"step_id":"10","last_step_id":"900","step_count":700,"node":"n1","gpu_ids":["n1_gpu3"],"@start":"2026-03-01T00:30:00","@end":"2026-03-01T00:50:00","exit_code":"0:0"}
{"kind":"step","jobid":840,"step_id":"0","node":"n1","gpu_ids":["n1_gpu2","n1_gpu3"],"@start":"2026-03-01T02:00:00","@end":"2026-03-01T02:05:00","exit_code":"1:0","failed_at":"2026-03-01T02:05:00.000"}
{"kind":"health","gpu_id":"n1_gpu2","event":"xid","xid":79,"@start":"2026-03-01T00:19:58"}
)";

void check_jobs(const Ask& ask) {
  const std::string columns = " -nP -o JobID,Node,IDX,Type,State,ExitCode,FailedIDX,Steps";
  const Result one = ask("jobs -j 812.2" + columns);
  require_equal(one.out + one.err,
                "812.2|n1|1-2|a100|FAILED|0:11|2|1\n812.2|n2|0|a100|FAILED|0:0||1\n");
  require_equal(ask("jobs -j 812 --steps -N n1 -nP -o JobID,User,Steps").out,
                "812.batch|ada|1\n812.2|ada|1\n812.10-900|ada|700\n");
  require_equal(ask("jobs --steps -s F --gpu n1:3 -S 2026-03-01 -nP -o JobID,IDX").out,
                "840.0|3\n");
  require_equal(ask("jobs --steps -u root -S 2026-03-01 -nP").out, "");
  require_equal(ask("jobs -j 812.batch,840 -nP -o JobID").out, "812.batch\n840\n");
  require_equal(ask("jobs -j 812.2 -N n1 --json | jq -c 'map([.kind, .step_id, .failed_at])'").out,
                "[[\"step\",\"2\",\"2026-03-01T00:19:59.250\"]]\n");
  const Result absent = ask("jobs -j 812.3" + columns);
  require_equal(absent.out, "");
  require_contains(absent.err, "no record of step 812.3");
}

}  // namespace

Test(stored_steps, both_stores_answer_by_step_and_carry_the_records) {
  const Scratch scratch;
  const std::string file = scratch.write("steps.ndjson", kSteps);
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    const Ask ask = [&](const std::string& words) {
      return gpuidx("--store " + store + " " + words);
    };
    store_runs(store, {make_run(812, kMarchFirst, kMarchFirst + kHour, "n1:0-3,n2:0"),
                       make_run(840, kMarchFirst + 2 * kHour, kMarchFirst + 3 * kHour, "n1:0-3")});
    require_equal(ask("import -M lab " + file).status, 0);
    check_jobs(ask);
    require_equal(ask("common -j 812.2,840.0 -nP").out, "n1:2|a100|2|2|812.2,840.0\n");
    require_equal(lines_of(ask("common -j 812,840 -nP").out).size(), 4);
    require_equal(ask("common --steps -s F -S 2026-03-01 -nP -o GPU,JobIDs").out,
                  "n1:2|812.2,840.0\n");

    require_equal(ask("export -j 840 --kind step | jq -r .step_id").out, "0\n");
    require_equal(ask("export --gpu n1:0 --kind step,health | jq -r .step_id").out, "batch\n");
    const Scratch copy;
    require_equal(ask("export >" + copy.path("all")).status, 0);
    require_equal(gpuidx("import --store " + copy.path("store ") + copy.path("all")).status, 0);
    require_equal(
        gpuidx("export --store " + copy.path("store") + " | jq -r .kind | sort | uniq -c | xargs")
            .out,
        "1 health 2 null 5 step\n");
  }
}

}  // namespace gpuidx::test
