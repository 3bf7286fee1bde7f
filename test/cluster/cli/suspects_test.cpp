#include "record/card.h"
#include "record/usage.h"
#include "support/check.h"
#include "support/cluster.h"
#include "support/fleet.h"

namespace gpuidx::test {
namespace {

Result ask_suspects(const std::string& store, const std::string& options) {
  return gpuidx(fmt::format("suspects --store {} {}", shell_quote(store), options));
}

// Weak rows come by chance, and are left out.
std::string verdicts_in(const std::string& store, const std::string& options = "") {
  const Result result = ask_suspects(store, "-nP -o Cluster,GPU,Verdict " + options);
  require(result.status != 1, result.err);
  Strings lines;
  for (const std::string& line : lines_of(result.out)) {
    if (!ends_with(line, "weak evidence")) lines.push_back(line);
  }
  return join(lines, " ");
}

Fleet with_a_bad_card() {
  Fleet fleet;
  fleet.spoil(on("n3:2", {Fleet::day(5)}));
  return fleet;
}

Record xid_record(const Gpu& gpu, Time start, std::vector<uint32_t> xids) {
  Usage usage;
  usage.cluster = "lab";
  usage.jobid = 1;
  usage.gpu = gpu;
  usage.start = start;
  usage.end = start + kHour;
  usage.xids = std::move(xids);
  return to_record(usage);
}

Record card_record(Time since, const std::string& uuid) {
  return to_record(Card{"lab", {"n3", 2}, since, "node", uuid, "0000:3b:00.0", "/dev/nvidia0"});
}

}  // namespace

Test(stored_suspects, both_stores_give_the_same_ranking_and_keep_a_repair) {
  const Scratch scratch;
  Strings answers;
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    store_runs(store, with_a_bad_card().runs);
    store_records(
        store,
        {card_record(Fleet::day(0), "GPU-old"), xid_record({"n3", 2}, Fleet::day(6), {13, 79}),
         xid_record({"n5", 0}, Fleet::day(7), {48}), xid_record({"n6", 1}, Fleet::day(7), {31})});
    const Result result = ask_suspects(store, "--json");
    require_equal(result.status, 2);
    answers.push_back(result.out);
    require_equal(verdicts_in(store), "lab|n3:2|suspect lab|n5:0|hardware errors");

    require_equal(ask_suspects(store, "--repaired n3:2@2026-03-11").status, 0);
    require_equal(ask_suspects(store, "").status, 2);
    require_contains(ask_suspects(store, "--gpu n3:2 --repaired 2026-03-11 --record").err,
                     "recorded that n3:2 in lab starts clean at 2026-03-11T00:00:00");
    refresh_opensearch();
    require_equal(verdicts_in(store), "lab|n5:0|hardware errors");
    require_equal(verdicts_in(store, "-N n3 -E 2026-03-10T23:00"), "lab|n3:2|suspect");
    require_equal(gpuidx("who n3:2 --at 2026-03-12 -nP -o UUID --store " + store).out, "GPU-old\n");
  }
  require_equal(answers[1], answers[0]);
  const json::Document rows = json::parse(answers[0]);
  require_equal(json::text(rows[0], "gpu_id"), "n3_gpu2");
  require_equal(json::text(rows[0], "gpu_uuid"), "GPU-old");
  require_equal(json::text(rows[0], "pci_address"), "0000:3b:00.0");
  require_equal(
      json::serialize(rows[0]["xids"]),
      R"([{"gpu_index":2,"xid":79,"kind":"hardware","last_seen":"2026-03-07T01:00:00"}])");
}

Test(stored_suspects, both_stores_lead_from_steps_and_xids_to_one_screen_on_the_card) {
  const Scratch scratch;
  Fleet fleet(1, 4);
  std::vector<Record> records;
  for (const Run& run : fleet.runs) {
    if (on("n3:2", {Fleet::day(5)})(run) && run.state == State::kCompleted)
      fleet.fail_step(run, {"n3", 2});
  }
  records.reserve(fleet.steps.size() + 1);
  for (const Step& step : fleet.steps) records.push_back(to_record(step));
  records.push_back(
      to_record(HealthEvent{"lab", {"n3", 2}, "", fleet.steps[5].end - 9, "xid", 79}));
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    store_runs(store, fleet.runs);
    store_records(store, records);
    require_equal(verdicts_in(store), "lab|n3:2|suspect");
    const json::Document rows = json::parse(ask_suspects(store, "--json --gpu n3:2").out);
    require_equal(json::integer(rows[0], "step_failures").value_or(0), fleet.steps.size());
    require_equal(json::integer(rows[0], "traced_here").value_or(0), fleet.steps.size());
    require_equal(json::integer(rows[0], "failures_after_errors").value_or(0), 1);
    const std::string text = ask_suspects(store, "--gpu n3:2").out;
    require(lines_of(text).size() <= 30, text);
    require_contains(text, "gpuidx drain n3 --act\n");
    require_contains(text, "gpuidx card n3:2\n");
  }
}

Test(stored_suspects, says_which_job_would_decide_between_cards) {
  const Scratch scratch;
  Fleet pairs(1, 2);
  pairs.spoil(on("n2:3", {Fleet::day(5)}));
  for (Run& run : pairs.runs) run.partition = "gpu";
  store_runs(scratch.path(), pairs.runs);
  require_contains(ask_suspects(scratch.path(), "").out,
                   "sbatch -p gpu -w n2 --exclusive --gres=gpu:4 -n4 "
                   "--wrap 'srun -l -K0 --gpu-bind=map_gpu:0,1,2,3 PROGRAM'\n");
}

Test(stored_suspects, filters_choose_rows_and_leave_the_comparison) {
  const Scratch scratch;
  const std::string store = scratch.path("store");
  Fleet fleet = with_a_bad_card();
  fleet.spoil(on("n5:0-3", {Fleet::day(7)}), "OUT_OF_MEMORY");
  store_runs(store, fleet.runs);
  const std::string whole = lines_of(ask_suspects(store, "-nP").out).at(0);
  for (const char* filter : {"-N n3", "--gpu n3_gpu2", "-u u4", "--type a100"}) {
    require_equal(lines_of(ask_suspects(store, std::string("-nP ") + filter).out).at(0), whole);
  }
  require_equal(ask_suspects(store, "-N n1").status, 0);
  require_equal(verdicts_in(store, "--gpu n3:1"), "lab|n3:1|no sign");
  require_equal(lines_of(ask_suspects(store, "--all -nP -N n[1-3]").out).size(), 12);

  const json::Document node = json::parse(ask_suspects(store, "-s OOM --json --gpu n5:1").out);
  require_equal(node.Size(), 1);
  require_equal(json::text(node[0], "node") + " " + json::text(node[0], "verdict"), "n5 suspect");
  require(json::find(node[0], "gpu_id") == nullptr, "a node's row names no GPU");
  require_equal(json::array(node[0], "timeline").Size(), 60);

  require_lacks(ask_suspects(store, "--gpu n3:2").out, "XXX");
  const std::string text = ask_suspects(store, "--gpu n3:2 --timeline").out;
  require_contains(text, "  2026-03-10  XXXXXX\n");
  require_contains(text, "gpuidx drain n3:2 --act");
}

Test(stored_suspects, clears_nothing_that_it_has_not_judged) {
  const Scratch scratch;
  Fleet fleet = with_a_bad_card();
  const uint32_t old_job = fleet.add("old", Fleet::day(-200), kHour, "n3:2", "FAILED").jobid;
  const uint32_t cpu_job = fleet.add("cpu", Fleet::day(3), kHour, "", "FAILED").jobid;
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    store_runs(store, fleet.runs);
    for (const auto& [options, message] : {std::pair("-j 9999", "no finished run of job 9999"),
                                           {"-j 1,9999", "no finished run of job 9999"},
                                           {"-u u1,nobdy", "unknown user 'nobdy'"},
                                           {"-N n9", "mistyped"},
                                           {"--gpu n1:7", "mistyped"},
                                           {"-r mian", "mistyped"},
                                           {"--type h100", "mistyped"},
                                           {"-M east", "mistyped"}}) {
      const Result result = ask_suspects(store, options);
      require_equal(std::pair(result.status, result.out), {1, ""});
      require_contains(result.err, message);
    }
    require_contains(ask_suspects(store, "-N n1,n9").err, "failed or passed on n9");
    require_equal(verdicts_in(store, fmt::format("-E 2026-03-11 -j {}", old_job)),
                  "lab|n3:2|suspect");
    for (const std::string& options : {fmt::format("-j {}", cpu_job), std::string("-u old")}) {
      require_equal(ask_suspects(store, "-E 2026-03-11 " + options).out,
                    "Nothing to judge: the options choose no GPU that had a run in this window.\n");
    }
  }
}

Test(stored_suspects, keeps_clusters_apart_and_forgets_a_replaced_card) {
  const Scratch scratch;
  const std::string store = scratch.path("store");
  Fleet other;
  for (Run& run : other.runs) {
    run.cluster = "east";
    run.run_id = make_run_id(run);
  }
  Fleet fleet = with_a_bad_card();
  fleet.add("eve\x1b[2J", Fleet::day(10), 60, "n3:2", "FAILED").job_name = "\x1b]0;x\a";
  store_runs(store, other.runs);
  store_runs(store, fleet.runs);
  require_equal(verdicts_in(store, "--gpu n3:2"), "lab|n3:2|suspect east|n3:2|no sign");
  const std::string text = ask_suspects(store, "--gpu n3:2 --timeline").out;
  require_contains(text, "gpuidx drain -M lab n3:2");
  require_contains(text, "eve\\x1b[2J");
  require_lacks(text, "\x1b");
  require_contains(ask_suspects(store, "--repaired n3@now --record").err, "choose one with -M");
  require_contains(ask_suspects(store, "--repaired n9:0@now --record").err, "names n9:0, which no");

  store_records(store,
                {card_record(Fleet::day(0), "GPU-old"), card_record(Fleet::day(11), "GPU-new"),
                 xid_record({"n3", 2}, Fleet::day(6), {79})});
  require_equal(ask_suspects(store, "-nP -M lab --gpu n3:2 -o Verdict,Runs,UUID,Xids").out,
                "too few jobs|0|GPU-new|\n");
}

Test(stored_suspects, says_when_there_is_too_little_history) {
  const Scratch scratch;
  const std::string store = scratch.path("store");
  require_equal(ask_suspects(store, "").status, 1);
  Fleet fleet;
  fleet.runs.resize(30);
  fleet.runs[0].gpu_alloc.reset();
  store_runs(store, fleet.runs);
  const Result text = ask_suspects(store, "");
  require_equal(text.status, 0);
  require_contains(
      text.out,
      "Too little history to judge lab: of 24 GPUs and 1 node, 25 had fewer than 10 runs.");
  require_contains(text.out, "for lack of GPU indices: 1 run.");
  const Result empty = ask_suspects(store, "--json -S 2026-04-01 -E 2026-04-02");
  require_equal(empty.out, "[]\n");
  require_contains(empty.err, "Too little history");
}

}  // namespace gpuidx::test
