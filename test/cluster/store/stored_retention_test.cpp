// prune and forget, on both kinds of store.

#include <atomic>
#include <thread>

#include "record/census.h"
#include "record/usage.h"
#include "support/check.h"
#include "support/cluster.h"
#include "support/delivered.h"
#include "support/fleet.h"

namespace gpuidx::test {
namespace {

// u3 is ada, whose id is 4711. Each run has a usage record.
std::vector<Record> fleet_with_ada() {
  Fleet fleet;
  fleet.spoil(on("n2:1"));
  std::vector<Record> records;
  for (Run& run : fleet.runs) {
    run.user_id = 1000 + stable_hash(run.username) % 1000;
    run.account = run.username < "u4" ? "vision" : "speech";
    if (run.username == "u3") {
      run.username = run.jobid % 7 == 0 ? "4711" : "ada";
      run.user_id = run.group_id = 4711;
      run.groupname = "ada";
      run.job_name = "ada's thesis";
      run.carried = {{"work_dir", R"("/home/ada")"}, {"site_field", R"("ada@lab")"}};
    } else {
      run.groupname = "staff";
      run.carried.clear();
    }
    Usage usage{"lab", run.jobid, run.username, distinct_gpus(run.holds())[0],
                "",    run.start, run.end};
    usage.sampled_seconds = usage.idle_seconds = 60;
    records.push_back(to_record(usage));
    records.push_back(to_record(run));
  }
  records.push_back(
      to_record(Holder{"lab", {"n1", 0}, kMarchFirst, "held", "a100", {1, 2}, {"bo", "ada"}}));
  return records;
}

// Every byte that the store holds, read without gpuidx.
std::string contents_of(const std::string& store) {
  if (store[0] == '/') return output_of("find " + store + " -type f -exec cat {} +");
  refresh_opensearch();
  return output_of(
      fmt::format("curl -sf '{0}/_search?size=9999' "
                  "'{1}/gpuidx-*/_search?size=9999&q=job_index.keyword:%22{2}%22'",
                  store, opensearch_url(), store.substr(store.rfind('/') + 1)));
}

constexpr const char* kTenDays = " -S 2026-03-01 -E 2026-03-12 ";

}  // namespace

Test(stored_retention, forget_leaves_no_trace_and_the_same_totals) {
  const Scratch scratch;
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    store_records(store, fleet_with_ada());
    const auto ask = [&](const std::string& arguments) {
      return gpuidx("--store " + store + " " + arguments).out;
    };
    const auto answers = [&] {
      return ask("report --by account,gpu -P -t seconds" + std::string(kTenDays)) +
             ask("suspects -P -o GPU,Verdict,Runs,Failed,Users" + std::string(kTenDays));
    };
    const std::string before = answers();
    require_contains(before, "n2:1|suspect");
    const std::string exported = scratch.write("export", ask("export --kind run"));
    const std::string hers = ask("report -u ada,4711 --by account -nP" + std::string(kTenDays));
    require_contains(ask("forget -u ada"), "Add --act");
    require_contains(contents_of(store), "/home/ada");

    require_contains(ask("forget -u ada --act"), "Replaced 4711, ada by a random label");
    ask("import " + exported);
    for (const char* trace : {"ada\"", "ada'", "ada@", ":4711", "\"4711\""})
      require_lacks(contents_of(store), trace);
    require_equal(answers(), before);
    const Strings labels =
        lines_of(ask("report --by user -nP -o User" + std::string(kTenDays) + "| grep forgotten"));
    require_equal(labels.size(), 1);
    require_equal(ask("report --by account -nP -u " + labels[0] + kTenDays), hers);
    require_contains(ask("forget -u ada --act"), "No record");
  }
}

Test(stored_retention, prune_keeps_what_ended_later_and_reports_own_up) {
  const Scratch scratch;
  const std::vector<Record> records = fleet_with_ada();
  const Time cut = Fleet::day(4) + 30 * kMinute;
  const auto old = std::count_if(records.begin(), records.end(),
                                 [&](auto& each) { return each.run && each.run->end < cut; });
  const auto all = std::count_if(records.begin(), records.end(),
                                 [&](auto& each) { return each.run.has_value(); });
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    store_records(store, records);
    const auto ask = [&](const std::string& arguments) {
      return gpuidx("--store " + store + " " + arguments);
    };
    const std::string later =
        fmt::format("report --by gpu -P -t seconds -S uts{} -E 2026-03-12", cut);
    const std::string before = ask(later).out;
    const std::string prune = fmt::format("prune --before uts{}", cut);
    require_contains(ask(prune).out, fmt::format(" {} run records\n", old));
    require_equal(ask("export --kind run | wc -l").out, fmt::format("{}\n", all));

    require_contains(ask(prune + " --kind usage --act").out,
                     fmt::format(" {} usage records\n", old));
    require_contains(ask("idle" + std::string(kTenDays)).err, "its usage records were pruned");
    require_equal(ask("jobs" + std::string(kTenDays)).err, "");
    require_equal(ask(prune + " --act").status, 0);
    require_equal(ask("export --kind run,usage | wc -l").out, fmt::format("{}\n", 2 * (all - old)));
    require_contains(ask("report" + std::string(kTenDays)).err,
                     "before 2026-03-05T00:30:00 is not covered");
    const Result after = ask(later);
    require_equal(after.out, before);
    require_lacks(after.err, "not covered");
    if (store[0] != '/')
      require_equal(query_gpu_documents(store, "length"), std::to_string(all - old));
  }
  require_contains(gpuidx("prune --before now --act --store " + scratch.path("typo")).err, "typo");
  require_equal(output_of("ls " + scratch.path()), "store");
}

Test(stored_retention, a_writer_loses_nothing_beside_edits_that_are_killed) {
  const Scratch scratch;
  const std::string store = scratch.path("store");
  store_records(store, fleet_with_ada());
  std::atomic<bool> is_done = false;
  uint32_t written = 0;
  std::thread sender([&] {
    StoreOptions options;
    options.location = store;
    const auto writer = open_writer(options);
    for (; !is_done; ++written) {
      // The first is always due to go, so that every edit takes the writer's file.
      Run kept = make_run(100000 + written, Fleet::day(20), Fleet::day(21), "n1:0");
      kept.username = "bo";
      store_batch(*writer,
                  {to_record(make_run(500000 + written, kMarchFirst, kMarchFirst + 1, "n1:0")),
                   to_record(kept)});
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  });
  for (int round = 1; round <= 12; ++round) {
    run(
        fmt::format("SLURM_CONF=/nonexistent GPUIDX_CONF=/dev/null timeout -s KILL {:.3f} {} {} "
                    "--act --store {}",
                    0.003 * round * round, stage_path("bin/gpuidx"),
                    round % 2 == 0 ? "forget -u ada" : "prune --before 2026-03-02", store));
  }
  is_done = true;
  sender.join();
  const auto ask = [&](const std::string& arguments) {
    return gpuidx("--store " + store + " " + arguments);
  };
  require_equal(ask("forget -u ada --act").status + ask("prune --before 2026-03-02 --act").status,
                0);
  const Result kept = ask("export -u bo --kind run | wc -l");
  require_equal(kept.out + kept.err, fmt::format("{}\n", written));
  require_equal(ask("export | grep -c '\"ada'").out, "0\n");
  require_equal(ask("export --kind run,usage -S 2026-03-02 | jq -r .username | grep forgotten | "
                    "sort -u | wc -l")
                    .out,
                "1\n");
}

}  // namespace gpuidx::test
