// Input far beyond the usual gets an answer or a refusal. What bounds the cost is a limit on memory
// and on processor time, which a crowded machine does not change.
#include "support/check.h"
#include "support/cluster.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

Result with_limits(const std::string& arguments, int megabytes = 1000) {
  return run(
      fmt::format("ulimit -t 10 -d {}; TZ=UTC SLURM_CONF=/nonexistent GPUIDX_CONF=/dev/null {} {}",
                  megabytes << 10, stage_path("bin/gpuidx"), arguments));
}

}  // namespace

Test(stored_limits, a_warning_that_cannot_be_written_stops_nothing_and_spoils_nothing) {
  const Scratch scratch;
  const std::string file = scratch.write(
      "jobs.ndjson", "{\"bad\":1}\n" + output_of("cat " + source_path("test/data/readme.ndjson")) +
                         "\n{\"bad\":2}\n");
  const std::string expected =
      output_of("jq .jobid " + source_path("test/data/readme.ndjson") + " | sort");
  for (const char* redirection : {"2>&-", "2>/dev/full"}) {
    const Scratch store;
    const std::string in_store = " --store " + store.path() + " ";
    require_equal(gpuidx("import " + file + in_store + redirection).status, 1);
    const Result stored = gpuidx("export" + in_store + "| jq .jobid | sort");
    require_equal(stored.out + stored.err, expected + "\n");
    require_equal(gpuidx("jobs -j 812.0" + in_store + redirection).status, 0);
    require_equal(gpuidx("jobs -j 812" + in_store + ">&-").status, 1);
  }
}

Test(stored_limits, long_lists_of_jobs_and_of_indices) {
  const Scratch scratch;
  std::vector<Run> runs{make_run(90000, kMarchFirst, kMarchFirst + kHour, "wide:0-65535")};
  for (uint32_t id = 1; id <= 2000; ++id)
    runs.push_back(make_run(id * 40, kMarchFirst + kDay, kMarchFirst + kDay + id, "n1:0"));
  store_runs(scratch.path(), runs);
  const std::string store = " --store " + scratch.path();

  const std::string ids = " $(seq 80000 | xargs -n 10000 | tr ' ' , | sed 's/^/-j/')" + store;
  require_equal(lines_of(with_limits("jobs -nP -o JobID" + ids).out).size(), 2000);
  const Result common = with_limits("common -nP -o GPU,Jobs" + ids);
  require_equal(common.out, "n1:0|2000\n");
  require_equal(lines_of(common.err).size(), 1);

  const Result ranges = with_limits("jobs -j $(seq -s, -f '%g_[0-4000000]' 200)" + store);
  require_equal(ranges.status, 1);
  require_contains(ranges.err, "more than 4000001 array tasks");

  require_equal(
      lines_of(with_limits("who --at 2026-03-01T00:30" + store + " | grep ' held '").out).size(),
      65536);
  require_equal(with_limits("jobs -j 90000 --idx 0-65535 -nP -o IDX" + store).out, "0-65535\n");
}

Test(stored_limits, a_nodes_name_adds_no_column) {
  const Scratch scratch;
  Run run = make_run(1, kMarchFirst, kMarchFirst + kHour, "a|b:0");
  store_runs(scratch.path(), {run});
  for (const char* command : {"usage -j 1", "suspects --all", "jobs -j 1",
                              "who --at 2026-03-01T00:30", "report --by gpu -S 2026-03-01"}) {
    const Result result = gpuidx(fmt::format("{} -P --store {}", command, scratch.path()));
    const Strings lines = lines_of(result.out);
    require_contains(lines.at(1), "a\\x7cb");
    require_equal(split(lines[1], '|').size(), split(lines[0], '|').size());
  }
}

}  // namespace gpuidx::test
