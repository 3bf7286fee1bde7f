// `usage` and `idle` on stored records, and gpuidx-node where it cannot work.

#include "support/check.h"
#include "support/cluster.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

// With the fewest members that another tool would write: no timeline, no record_id.
std::string foreign_usage(int job, const char* user, int index, int hour, int idle) {
  return fmt::format(
      R"({{"kind":"usage","cluster":"lab","jobid":{0},"username":"{1}","node":"n1","gpu_index":{2},)"
      R"("gpu_id":"n1_gpu{2}","@start":"{3}","@end":"{4}","sampled_seconds":3600,"idle_seconds":{5},)"
      R"("util_mean":{6},"util_max":{7},"mem_max_bytes":1073741824,"energy_joules":360000}})"
      "\n",
      job, user, index, format_utc(kMarchFirst + hour * kHour),
      format_utc(kMarchFirst + (hour + 1) * kHour), idle, 90 * (3600 - idle) / 3600,
      idle == 3600 ? 0 : 100);
}

void fill_with_usage(const std::string& store) {
  const auto hours = [](uint32_t job, int from, int to, const char* gpus, const char* user) {
    Run run = make_run(job, kMarchFirst + from * kHour, kMarchFirst + to * kHour, gpus);
    run.username = user;
    run.account = job == 2 ? "physics" : "biology";
    return run;
  };
  Run shard = hours(5, 0, 1, "n1:5", "ada");
  shard.gpu_alloc->at(0).gres = "shard";
  shard.gpu_alloc->at(0).share = 0.5;
  store_runs(store, {hours(1, 0, 2, "n1:0", "ada"), hours(2, 0, 2, "n1:1-2", "bob"),
                     hours(3, 0, 9, "n1:3", "ada"), hours(4, 0, 1, "n1:4", "ada"),
                     hours(4, 1, 2, "n1:4", "ada"), shard});
  std::string lines = foreign_usage(1, "ada", 0, 0, 3600) + foreign_usage(1, "ada", 0, 1, 0);
  for (const int hour : {0, 1}) {
    lines += foreign_usage(2, "bob", 1, hour, 3600) + foreign_usage(2, "bob", 2, hour, 3600);
  }
  lines += foreign_usage(4, "ada", 4, 0, 0) + foreign_usage(4, "ada", 4, 1, 1800);
  lines += foreign_usage(5, "ada", 5, 0, 3600);
  lines += foreign_usage(6, "eve", 6, 0, 900);   // whose job record never came
  lines += foreign_usage(1, "ada", 0, 5, 3600);  // after an Epilog that did not run
  const Scratch scratch;
  const Result imported =
      gpuidx(fmt::format("import --store {} {}", store, scratch.write("u.ndjson", lines)));
  require(imported.status == 0, imported.err);
}

void check_usage_answers(const std::string& store) {
  const auto ask = [&](const std::string& command, const std::string& jq = "") {
    const Result result = gpuidx(command + " --store " + store +
                                 (jq.empty() ? "" : " --json | jq -c " + shell_quote(jq)));
    require(result.status == 0, result.err);
    return std::string(trim(result.out));
  };
  const std::string idle = "idle -S 2026-03-01 -E 2026-03-02";
  require_equal(
      ask(idle, "map([.jobid, .idle_seconds, .patterns[]])"),
      R"([[2,14400,"never_used"],[1,3600,"idle_at_start"],[4,1800,"partly_idle"],[6,900,"partly_idle"]])");
  require_contains(gpuidx(idle + " --store " + store).err, "the GPUs of 2 runs");
  require_equal(ask(idle + " -j 3,5", "map([.jobid, .idle_seconds, .unmeasured_seconds])"),
                "[[3,null,32400],[5,null,1800]]");
  require_equal(ask(idle + " --by user -nP -o User,Runs,Held,Idle,Unmeasured"),
                "bob|1|04:00:00|04:00:00|00:00:00\nada|5|13:30:00|01:30:00|09:30:00\neve|1|01:00:"
                "00|00:15:00|00:00:00");
  require_equal(ask(idle + " --by account -A physics --gpu n1:2", "map([.account, .idle_seconds])"),
                R"([["physics",7200]])");
  // The window cuts the time, but the pattern is that of the whole run.
  require_equal(
      ask("idle -S 2026-03-01 -E 2026-03-01T00:30 -j 1", "map([.idle_seconds, .patterns[]])"),
      R"([[1800,"idle_at_start"]])");
  require_equal(ask(idle + " -j 1 -nP -o Pattern"), "idle for the first 01:00:00");
  require(ends_with(ask(idle + " -j 1"), " 1h      50%         0s idle for the first 1h"),
          ask(idle + " -j 1"));
  require_equal(ask("idle -S 2026-03-01T04:00 -E 2026-03-02", "."), "[]");

  require_equal(
      ask("usage -j 1",
          "map([.gpu_id, .util_mean, .util_max, .idle_seconds, .energy_joules, .mem_max_bytes])"),
      R"([["n1_gpu0",45,100,3600,720000,1073741824]])");
  require_equal(ask("usage -j 4", "map(.util_mean)"), "[90,45]");
  require_equal(ask("usage -j 3,5", "map([.util_mean, .unmeasured])"),
                R"([[null,"unobserved"],[null,"shared"]])");
  const std::string story = ask("usage -j 1");
  require_contains(story, "....................████████████████████");
  require_contains(story, "Advice: No GPU worked for the first 1h:");
}

}  // namespace

Test(stored_usage, a_directory_answers_from_imported_records_and_so_does_its_export) {
  const Scratch scratch;
  fill_with_usage(scratch.path("first"));
  require_equal(
      gpuidx("export --store " + scratch.path("first") + " >" + scratch.path("all")).status, 0);
  require_equal(
      gpuidx("import --store " + scratch.path("second") + " " + scratch.path("all")).status, 0);
  check_usage_answers(scratch.path("first"));
  check_usage_answers(scratch.path("second"));
}

Test(stored_usage, a_search_server_gives_the_same_answers) {
  const std::string store = new_index_url();
  fill_with_usage(store);
  refresh_opensearch();
  check_usage_answers(store);
}

Test(stored_usage, the_collector_says_why_it_cannot_work) {
  const Scratch scratch;
  const std::string conf = scratch.write(
      "slurm.conf",
      "ClusterName=lab\nJobCompType=jobcomp/gpuidx\nStateSaveLocation=" + scratch.path());
  output_of(fmt::format("cc -shared -fPIC -o {} {}", scratch.path("libnvidia-ml.so.1"),
                        source_path("test/sandbox/nvml.c")));
  const std::string start = fmt::format(
      "GPUIDX_CONF=/dev/null GPUIDX_STORE= SLURM_CONF={0} GPUIDX_FAKE_GPUS={1} LD_LIBRARY_PATH={1} "
      "timeout 60 {2} --sysfs {1} --state-dir {1}/state --jobs-dir {1}/jobs",
      conf, scratch.path(), stage_path("sbin/gpuidx-node"));
  scratch.write("bus/pci/devices/0000:00:00.0/vendor", "0x8086\n");
  const Result without_driver = run(start);
  require_equal(without_driver.status, 3);
  require_contains(without_driver.err, "no GPU driver");
  scratch.write("cards", "0 GPU-a\n");
  const Result without_store = run(start);
  require_equal(without_store.status, 1);
  require_contains(without_store.err, "gpuidx/history does not exist on this node");
  require_contains(run(start + " --period 0").err, "--period must be a whole number from 1 to 60");
  require_contains(run(start + " --node 'a;b'").err, "not the name of a node");
}

}  // namespace gpuidx::test
