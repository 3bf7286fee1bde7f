// What holds for every kind of record: import checks it, and readers pass over a bad one.

#include "support/check.h"
#include "support/cluster.h"
#include "support/runs.h"
#include "support/shell.h"

namespace gpuidx::test {
namespace {

constexpr const char* kReportOfMarch = " report --period 2026-03 -t seconds -nP -o Allocated";

// As another tool may have left it, past the checks of import.
void plant(const Scratch& scratch, const std::string& store, const std::string& kind,
           const std::string& members) {
  const std::string record = fmt::format(
      R"("gpuidx_format":1,"kind":"{0}","record_id":"{0}:bad","cluster":"lab","@start":"2026-03-01T00:10:00",{1})",
      kind, members);
  if (store[0] == '/') {
    const bool is_present = describes_present(parse_kind(kind));
    scratch.write("store/" + kind + (is_present ? "/bad.json" : "/2026-03/bad.ndjson"),
                  "{" + record + "}\n");
    return;
  }
  const std::string name = store.substr(store.rfind('/') + 1);
  output_of(fmt::format(
      "curl -sf -XPUT '{}/{}/_doc/{}:bad-{}?refresh=true' -H content-type:application/json -d {}",
      opensearch_url(), kind == "step" ? "gpuidx-steps-2026.03" : "gpuidx-state", name, kind,
      shell_quote(fmt::format(R"({{"job_index":"{}",{}}})", name, record))));
}

// Numbers are spelled as texts, which a search server takes too.
const std::pair<std::string, std::string> kMistyped[] = {
    {"step",
     R"("node":"n1","jobid":1,"step_id":"0","@end":"2026-03-01T00:20:00","failed_task":"1")"},
    {"health", R"("node":"n1","gpu_index":0,"event":"xid","xid":"79")"},
    {"card", R"("node":"n1","gpu_index":"0")"},
    {"census", R"("max_gap":"300")"},
    {"capacity", R"("node":"n1","down":"false")"},
    {"action", R"("action":"warn","jobid":1,"grace_seconds":"60")"},
};

}  // namespace

Test(stored_kinds, a_mistyped_record_is_skipped_with_a_warning_that_says_where) {
  const Scratch scratch;
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    store_runs(store, {make_run(1, kMarchFirst, kMarchFirst + kHour, "n1:0,1")});
    for (const auto& [kind, members] : kMistyped) plant(scratch, store, kind, members);
    const Result exported = gpuidx("export --store " + store);
    require_equal(lines_of(exported.out).size(), 1);
    for (const auto& [kind, members] : kMistyped) {
      require_contains(exported.err, store[0] == '/' ? "/store/" + kind + "/" : ":bad-" + kind);
    }
    const Result report = gpuidx("--store " + store + kReportOfMarch);
    require_equal(report.out, "7200\n");
    for (const std::string command :
         {"suspects -S 2026-03", "card n1:0", "jobs -S 2026-03 --steps"}) {
      const Result result = gpuidx(command + " --store " + store);
      require(result.status != 1 && !result.out.empty(), command + ": " + result.err);
      require_contains(result.err, "left out");
    }
  }
}

Test(stored_kinds, import_refuses_a_mistyped_record_of_any_kind) {
  const Scratch scratch;
  for (const auto& [kind, members] : kMistyped)
    plant(scratch, scratch.path("store"), kind, members);
  const std::string file =
      scratch.write("bad", output_of("find " + scratch.path("store") + " -type f -exec cat {} +"));
  const Result result = gpuidx("import --store " + scratch.path("new") + " " + file);
  require_equal(result.status, 1);
  require_equal(result.out, "runs written: 0\nbad lines or files: 6\n");
}

Test(stored_kinds, a_pruning_that_another_tool_spelled_is_read) {
  for (const char* members : {R"("@before":"2026-01-01 00:00:00","kinds":["run","usage"])",
                              R"("@before":"2026-01-01T00:00:00","kinds":"run")"}) {
    const Scratch scratch;
    const Strings stores{scratch.path("store"), scratch.path("imported"), new_index_url()};
    const std::string run = to_record(make_run(1, kMarchFirst, kMarchFirst + kHour, "n1:0,1")).json;
    plant(scratch, stores[0], "action", std::string(R"("action":"prune",)") + members);
    for (const std::string& store : stores) {
      const std::string files =
          scratch.write("run", run) + " " +
          (store == stores[0] ? "" : scratch.path("store/action/*/bad.ndjson"));
      require_equal(gpuidx("import --store " + store + " " + files).status, 0);
      const Result report = gpuidx("--store " + store + kReportOfMarch);
      require_equal(report.out, "7200\n");
      require_equal(report.status, 0);
      require_contains(gpuidx("jobs -S 2025-12-01 --store " + store).err,
                       "before 2026-01-01T00:00:00 is not covered");
    }
  }
}

Test(stored_kinds, import_derives_the_id_of_a_card) {
  const Scratch scratch;
  const std::string file = scratch.write(
      "card",
      R"({"kind":"card","gpu_id":"n1_gpu2","gpu_uuid":"GPU-1","@start":"2026-03-01T00:00:00","rack":"B4"})");
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    require_equal(gpuidx(fmt::format("import -M lab --store {0} {1} {1}", store, file)).status, 0);
    require_equal(gpuidx("export --store " + store + " | jq -r '.record_id, .rack'").out,
                  "card:lab:n1_gpu2:1772323200\nB4\n");
  }
}

}  // namespace gpuidx::test
