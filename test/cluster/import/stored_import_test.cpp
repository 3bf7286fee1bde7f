#include <atomic>

#include "record/card.h"
#include "record/delivery_status.h"
#include "record/run_json.h"
#include "support/check.h"
#include "support/cluster.h"
#include "support/proxy.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

void on_both_new_stores(const std::function<void(const Scratch&, const std::string&)>& check) {
  const Scratch scratch;
  check(scratch, " --store " + scratch.path("store"));
  check(scratch, " --store " + new_index_url());
}

std::string import_counts(const std::string& arguments) {
  return gpuidx("import --json " + arguments +
                " | jq -j '.[0] | to_entries[] | select(.value > 0) | \"\\(.key)=\\(.value) \"'")
      .out;
}

}  // namespace

Test(stored_import, bad_lines_are_named_and_the_good_ones_go_in) {
  on_both_new_stores([](const Scratch& scratch, const std::string& store) {
    const std::string file = scratch.write(
        "in.ndjson",
        run_to_json(make_run(1, kMarchFirst, kMarchFirst + 9, "n1:0")) + "\n{\"jobid\":\n" +
            to_record(Card{"lab", {"n1", 0}, kMarchFirst, "node", "GPU-1", "", ""}).json + "\n");
    output_of("gzip -kf " + file);
    const Result result =
        gpuidx(fmt::format("import {} {} - <{}.gz", store, scratch.path("absent"), file));
    require_equal(result.status, 1);
    require_contains(result.err, "standard input:2: not JSON");
    require_contains(result.err, "absent: No such file");
    require_contains(gpuidx("import " + file + store).err, "in.ndjson:2: ");
    require_equal(gpuidx("jobs -j 1 -nP -o Node,IDX,UUID" + store).out, "n1|0|GPU-1\n");
    output_of(fmt::format("head -c -9 {0}.gz >{0}.cut", file));
    require_contains(gpuidx("import " + file + ".cut" + store).err, "unexpected end of file");
  });
}

Test(stored_import, a_copy_neither_doubles_nor_blocks_a_run_with_indices) {
  on_both_new_stores([](const Scratch& scratch, const std::string& store) {
    Run task = make_run(9, kMarchFirst, kMarchFirst + 60, "n1:1");
    task.array_job_id = 5;
    task.array_task_id = 2;
    DeliveryStatus mark;
    mark.cluster = "lab";
    mark.recording_since = kMarchFirst;
    mark.seen = mark.delivered_through = kMarchFirst + kHour;
    store_records(store.substr(store.rfind(' ') + 1), {to_record(task), to_record(mark)});
    const std::string file = scratch.write("sacct.txt",
                                           "JobID|State|Start|End|NodeList\n"
                                           "5_2|COMPLETED|1772323200|1772323260|n1\n"
                                           "5_3|COMPLETED|1772323200|1772323260|n1\n"
                                           "5_4|COMPLETED|1772323200|1772323260|n1\n"
                                           "6|COMPLETED|1772323200|1772326801|n1\n"
                                           "7|RUNNING|1772323200|Unknown|n1\n");
    require_equal(import_counts("-M LAB " + file + store),
                  "runs=2 without_indices=2 already_stored=1 after_mark=1 unfinished=1 ");
    require_equal(import_counts("-M lab " + file + store),
                  "already_stored=3 after_mark=1 unfinished=1 ");
    require_equal(gpuidx("jobs -j 5,6,7 -nP -o JobID,IDX,Source" + store).out,
                  "5_2|1|plugin\n5_3|?|sacct\n5_4|?|sacct\n");
  });
}

Test(stored_import, a_slow_import_tells_its_progress_and_waits_for_a_busy_server) {
  const Scratch scratch;
  const std::string index = new_index_url();
  const std::string file =
      scratch.write("in.ndjson", run_to_json(make_run(1, kMarchFirst, kMarchFirst + 9, "n1:0")));
  std::atomic<int> bulks = 0;
  Proxy proxy;
  proxy.set_rule([&](const Request& request) {
    if (!request.is_bulk() || ++bulks > 2) return Proxy::forward(request);
    return Answer{200, R"({"items":[{"create":{"status":429,"error":{"type":"rejected"}}}]})"};
  });
  // The blank line is longer than a pipe holds, so the pause begins only once import is reading.
  const Result result =
      gpuidx(fmt::format("import --store {} - < <(printf '%200000s\\n'; sleep 11; cat {})",
                         proxy.url_for(index), file));
  require_equal(result.status, 0);
  require_contains(result.err, "standard input: at line 2, 0 records written");
  require_equal(gpuidx("jobs -j 1 -nP -o Node,IDX --store " + index).out, "n1|0\n");
}

Test(stored_import, the_stock_plugins_runs_tile_a_resized_job) {
  on_both_new_stores([](const Scratch& /*scratch*/, const std::string& store) {
    const std::string file = source_path("test/data/stock-22.05.ndjson");
    require_contains(gpuidx("import " + file + store).err, "give its name with -M");
    require_equal(import_counts("-M lab " + file + store), "runs=11 without_indices=11 ");
    require_equal(import_counts("-M lab " + file + store), "already_stored=11 ");
    // The job's last document has its whole length; the others have its time limit.
    const std::string job =
        output_of("jq 'select(.state == \"RESIZING\").jobid' " + file + " | uniq");
    require_equal(
        gpuidx("jobs --json -j " + job + store + " | jq 'map(.elapsed) | add'").out,
        output_of(fmt::format("jq 'select(.jobid == {}).elapsed' {} | tail -1", job, file)) + "\n");
  });
}

}  // namespace gpuidx::test
