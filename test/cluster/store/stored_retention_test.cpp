// prune and forget, on both kinds of store.

#include <atomic>
#include <thread>

#include "record/census.h"
#include "record/health.h"
#include "record/usage.h"
#include "spool/spool.h"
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

Result ask_store(const std::string& store, const std::string& arguments) {
  return gpuidx("--store " + store + " " + arguments);
}

Run run_of(const std::string& user, uint32_t jobid, Time start) {
  Run run = make_run(jobid, start, start + kHour, "n1:0");
  run.username = user;
  run.groupname = "staff";
  run.submit = start;
  run.user_id = user == "ada" ? 4711 : 4712;
  run.carried = {{"work_dir", json::quote("/home/" + user)}};
  run.run_id = make_run_id(run);
  return run;
}

Usage usage_of(const Run& run) {
  return {"lab", run.jobid, run.username, {"n1", 0}, "", run.start, run.end};
}

// The script's output, where $STORE is a copy of the store on a file system with no free byte.
Result on_a_full_disk(const Scratch& scratch, const std::string& store, const std::string& script) {
  return run(
      "unshare -m bash -c " +
      shell_quote(fmt::format(
          "set -eo pipefail; mkdir -p {0}; mount -t tmpfs -o size=32m none {0}\n"
          "export TZ=UTC SLURM_CONF=/nonexistent GPUIDX_CONF=/dev/null GPUIDX_STORE={0}/store\n"
          "export PATH={2}:$PATH STORE={0}/store; cp -a {1} $STORE\n"
          "cat /dev/zero > {0}/filler 2> /dev/null || true\n{3}",
          scratch.path("disk"), store, stage_path("bin"), script)));
}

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

Test(stored_retention, prune_takes_no_time_without_its_unit) {
  const Scratch scratch;
  const std::string store = scratch.path("store");
  store_runs(store, {run_of("ada", 1, kMarchFirst)});
  for (const std::string time : {"now-730", "NOW-730", "'now-730 '", "730", "1001", "now+0"}) {
    const Result refused = ask_store(store, "prune --act --before " + time);
    require_equal(refused.status, 1);
    require_contains(refused.err, "has no unit");
  }
  require_equal(ask_store(store, "export | wc -l").out, "1\n");
  require_contains(ask_store(store, "prune --before now-730seconds").out, " 1 run record\n");
}

Test(stored_retention, prune_saves_exactly_what_it_removes) {
  for (const bool is_directory : {true, false}) {
    const Scratch scratch;
    const std::string store = is_directory ? scratch.path("store") : new_index_url();
    store_records(store, fleet_with_ada());
    const std::string all = "export --kind run,usage | jq -cS . | sort";
    const std::string before = scratch.write("before", ask_store(store, all).out);
    const std::string saved = scratch.path(is_directory ? "old.ndjson.gz" : "old.ndjson");
    const std::string prune = "prune --before 2026-03-05T00:30 --act --save ";

    require_contains(ask_store(store, prune + scratch.path("no/such")).err, "no/such");
    require_contains(ask_store(store, prune + before).err, "give --save a new name");
    require_equal(ask_store(store, all + " | cmp - " + before).status, 0);

    require_contains(ask_store(store, prune + saved).out, "They are saved in " + saved);
    const std::string removed = ask_store(store, all + " | comm -13 - " + before).out;
    require(lines_of(removed).size() > 100, "too little was removed");
    require_equal(
        output_of("zcat -f " + saved + " | jq -cS 'select(.kind != \"holder\")' | sort") + "\n",
        removed);
    require_equal(output_of("stat -c %a " + saved), "600");
    require_equal(ask_store(store, "import " + saved).status, 0);
    require_equal(ask_store(store, all + " | cmp - " + before).status, 0);
  }
}

Test(stored_retention, prune_takes_old_holders_and_leaves_a_card_its_damage) {
  const Scratch scratch;
  const Run old = run_of("ada", 1, kMarchFirst);
  const Run recent = run_of("bo", 2, kMarchFirst + 9 * kDay);
  Usage later = usage_of(recent);
  later.gpu.index = 1;
  const auto event = [](const char* name) {
    return to_record(HealthEvent{"lab", {"n1", 0}, "GPU-1", kMarchFirst, name});
  };
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    store_records(store,
                  {to_record(old), to_record(recent), to_latest_record(usage_of(old)),
                   to_latest_record(later), event("row_remap_failed"), event("slowdown"),
                   to_record(Holder{"lab", {"n1", 0}, old.end, "held", "a100", {1}, {"ada"}}),
                   to_record(Holder{"lab", {"n1", 1}, recent.end, "held", "a100", {2}, {"bo"}})});
    const std::string removed = ask_store(store, "prune --before 2026-03-05 --act").out;
    for (const char* kind : {"run", "holder", "latest_usage", "health"})
      require_contains(removed, fmt::format(" 1 {} record\n", kind));
    const std::string left = contents_of(store);
    for (const char* gone : {"\"ada\"", "slowdown"}) require_lacks(left, gone);
    for (const char* kept : {"row_remap_failed", "holder:lab:n1_gpu1", "latest_usage:lab:n1_gpu1"})
      require_contains(left, kept);
    require_contains(ask_store(store, "card n1:0").out, "replace");
  }
}

Test(stored_retention, prune_and_forget_work_on_a_full_disk) {
  const Scratch scratch;
  const std::string store = scratch.path("store");
  store_records(store, fleet_with_ada());
  const std::string edits =
      "gpuidx forget -u ada --act > /dev/null; gpuidx prune --before 2026-03-02 --act > /dev/null\n"
      "gpuidx export --kind run,usage | sed 's/forgotten-[0-9a-f]*/label/g' | cksum\n"
      "grep -rlE 'ada[\"@]' $STORE || find $STORE/{run,usage} -name '*.ndjson' -printf '%P\\n' | "
      "sort";
  const Result full = on_a_full_disk(scratch, store, edits);
  const Result roomy = on_a_full_disk(scratch, store, "rm $STORE/../filler; " + edits);
  require_equal(full.status + roomy.status, 0);
  require_contains(roomy.out, ".short.ndjson");
  require_equal(full.out, roomy.out);

  const Result unsaved = on_a_full_disk(scratch, store,
                                        "gpuidx prune --before now --save $STORE/../old --act || "
                                        "ls $STORE/..; gpuidx export | cksum");
  require_contains(unsaved.err, "No space left on device); nothing was removed");
  require_equal(unsaved.out, "filler\nstore\n" + ask_store(store, "export | cksum").out);
}

Test(stored_retention, edits_that_are_killed_on_a_full_disk_lose_nothing) {
  const Scratch scratch;
  const std::string store = scratch.path("store");
  store_records(store, fleet_with_ada());
  const std::string ids = "export --kind run,usage | jq -r '.run_id // .record_id' | sort | cksum";
  const Result result = on_a_full_disk(
      scratch, store,
      "for n in {1..14}; do timeout -s KILL $((n * n * 4))e-3 gpuidx forget -u ada --act || true; "
      "done &> /dev/null\n"
      "gpuidx forget -u ada --act > /dev/null; grep -rlE 'ada[\"@]' $STORE || gpuidx " +
          ids);
  require_equal(result.out, ask_store(store, ids).out);
}

Test(stored_retention, an_import_does_not_bring_a_forgotten_name_back) {
  const Scratch scratch;
  const Run older = run_of("ada", 2, kMarchFirst - 40 * kDay);
  Run nameless = run_of("ada", 3, kMarchFirst - 41 * kDay);
  nameless.username.clear();
  nameless.source = "sacct";
  const std::string history = scratch.write(
      "history", join({to_record(older).json, to_record(usage_of(older)).json,
                       to_record(nameless).json, to_record(run_of("bo", 4, kMarchFirst)).json},
                      "\n"));
  const auto owners = [](const std::string& store) {
    return ask_store(store,
                     "export --kind run,usage | jq -r .username | sort | uniq -c | "
                     "awk '{print $1, substr($2, 1, 9)}'")
        .out;
  };
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    store_runs(store, {run_of("ada", 1, kMarchFirst)});
    require_equal(ask_store(store, "forget -u ada --act").status, 0);
    const std::string backup = scratch.write("backup", ask_store(store, "export").out);
    require_equal(ask_store(store, "import " + history).status, 0);
    require_equal(owners(store), "1 bo\n4 forgotten\n");
    for (const char* trace : {"ada\"", ":4711", "\"4711\""})
      require_lacks(contents_of(store), trace);

    const std::string restored = scratch.path(store[0] == '/' ? "restored" : "moved");
    for (const std::string& file : {backup, history}) ask_store(restored, "import " + file);
    require_equal(owners(restored), "1 bo\n4 forgotten\n");

    // A job from after the erasure is stored as it is, until it is forgotten in its turn.
    const Run newer = run_of("ada", 5, now() + kHour);
    ask_store(store, "import " + scratch.write("newer", to_record(newer).json));
    require_equal(owners(store), "1 ada\n1 bo\n4 forgotten\n");
    require_equal(ask_store(store, "forget -u ada --act").status, 0);
    require_equal(owners(store), "1 bo\n5 forgotten\n");
  }
}

Test(stored_retention, forget_reaches_set_aside_records_drafts_and_torn_lines) {
  const Scratch scratch;
  const std::string store = scratch.path("store");
  const std::string hers = to_record(run_of("ada", 2, kMarchFirst)).json;
  store_runs(store, {run_of("bo", 1, kMarchFirst)});
  output_of(fmt::format("printf %s {} >> $(echo {}/run/2026-03/*.ndjson)",
                        shell_quote(hers.substr(0, hers.size() - 1)), store));
  scratch.write("store/run/2026-03/.1772323200000000-5f3a9c01", hers + "\n");
  scratch.write("store/holder/.1772323200000000-5f3a9c02", R"({"usernames":["ada"]})");
  const spool::SetAside rejected = spool::Spool(scratch.path("spool")).set_aside();
  rejected.add(hers, "failed to parse work_dir: '/home/ada'");
  rejected.add(to_record(run_of("bo", 3, kMarchFirst)).json, "bo's reason");
  const std::string spool = " --spool " + scratch.path("spool");

  require_contains(ask_store(store, "forget -u ada" + spool).out, " 1 set-aside record\n");
  require_contains(ask_store(store, "forget -u ada --act" + spool).out, "Replaced 4711, ada");
  require_equal(run("grep -rlE 'ada[\"'\\'']|:4711' " + scratch.path()).out, "");
  require_contains(contents_of(scratch.path("spool")), "bo's reason");
  // As on a controller where forget was not run.
  rejected.add(to_record(run_of("ada", 4, kMarchFirst)).json, "refused");
  require_equal(ask_store(store, "status --replay" + spool).out, "3 stored, 0 still set aside\n");
  require_lacks(contents_of(store), "ada\"");

  scratch.write("store/run/2026-03/mine.ndjson", "{\"username\":\"ada\",,}\n");
  const Result left = ask_store(store, "forget -u ada --act");
  require_equal(left.status, 1);
  require_contains(left.err, "mine.ndjson keeps 1 line");
  require_lacks(left.out, "No record");
}

Test(stored_retention, edits_reach_what_was_written_under_another_name_of_the_index) {
  const std::string index = new_index_url();
  const std::string alias = index + "-alias";
  const std::string neighbour = new_index_url();
  const auto store_one = [](const std::string& store, uint32_t jobid) {
    const Run run = run_of("ada", jobid, kMarchFirst + jobid * kDay);
    store_records(store, {to_record(run), to_record(usage_of(run))});
  };
  store_one(index, 1);
  output_of(fmt::format("curl -sf -XPUT {}/_alias/{}", index, alias.substr(alias.rfind('/') + 1)));
  store_one(alias, 2);
  store_one(neighbour, 3);

  require_contains(ask_store(alias, "forget -u ada --act").out, " 2 GPU documents\n");
  for (const std::string& name : {index, alias}) require_lacks(contents_of(name), "\"ada\"");
  require_contains(ask_store(index, "prune --before 2026-03-09 --act").out, " 2 usage records\n");
  require_contains(ask_store(alias, "jobs" + std::string(kTenDays)).err, "pruned");
  require_equal(ask_store(neighbour, "export | jq -r .username").out, "ada\nada\n");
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
