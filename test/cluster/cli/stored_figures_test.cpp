// Histories and files that could make a report wrong without a word.
#include "record/census.h"
#include "support/check.h"
#include "support/cluster.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

Result ask_store(const std::string& store, const std::string& words) {
  return gpuidx("--store " + store + " " + words);
}

Result report_of_march(const std::string& store, const std::string& words) {
  return ask_store(store, "report --period 2026-03 -t seconds -nP " + words);
}

void import_sample(const std::string& store, const std::string& name) {
  require_equal(
      ask_store(store, "import -M lab " + source_path("test/data/figures/" + name)).status, 0);
  if (starts_with(store, "http")) refresh_opensearch();
}

Run hour_on_type(uint32_t jobid, Time start, const std::string& type) {
  Run run = make_run(jobid, start, start + kHour, "n1:0");
  run.gpu_alloc.value()[0].type = type;
  return run;
}

}  // namespace

Test(stored_figures, a_type_is_one_type_in_either_letter_case) {
  const Scratch scratch;
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    import_sample(store, "lowered-type.txt");     // two a100 for an hour
    import_sample(store, "spelled-type.ndjson");  // four A100 for two
    store_records(store, {to_record(Capacity{"lab", "elm1", kMarchFirst, false, {{"A100", 4}}})});
    for (const std::string words : {"", "--type a100", "--type A100", "-T gres/gpu:a100"}) {
      require_equal(report_of_march(store, words + " -o Type,Allocated,Reported").out,
                    fmt::format("A100|36000|{}\n", 4 * 31 * kDay));
      require_equal(report_of_march(store, words + " --by node -o Allocated").out, "36000\n");
    }
    require_equal(ask_store(store, "jobs -S 2026-03 --type a100 -nP -o JobID").out, "201\n202\n");
    store_runs(store, {hour_on_type(1, kMarchFirst - kDay, "a100")});
    require_equal(report_of_march(store, "--compare -o Type,Allocated,PrevAllocated").out,
                  "A100|36000|3600\n");
  }
}

Test(stored_figures, a_run_counts_in_the_partition_that_it_ran_in) {
  const Scratch scratch;
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    std::vector<Run> runs;
    for (const char* partition : {"short,long", "long,short", "long,short", "short"}) {
      runs.push_back(hour_on_type(runs.size() + 1, kMarchFirst + kDay, "a100"));
      runs.back().partition = partition;
    }
    runs.back().end += kMinute;
    store_runs(store, runs);
    require_equal(report_of_march(store, "--by partition").out, "short|7260\nlong|7200\n");
    require_equal(report_of_march(store, "--by partition -r long").out, "long|7200\n");
    require_equal(report_of_march(store, "--by gpu -r short -o Allocated").out, "7260\n");
  }
}

Test(stored_figures, an_owner_without_a_name_goes_by_number) {
  const Scratch scratch;
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    import_sample(store, "uid-only.txt");
    require_equal(report_of_march(store, "--by user").out, "54002|28800\n54001|9000\n");
    require_equal(report_of_march(store, "--by user,node -u 54001").out, "54001|elm1|9000\n");
  }
}

Test(stored_figures, a_bill_has_every_type_at_its_own_price_or_is_an_error) {
  const Scratch scratch;
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    store_runs(store, {hour_on_type(1, kMarchFirst, "A100"), hour_on_type(2, kMarchFirst, "v100"),
                       hour_on_type(3, kMarchFirst - 90 * kDay, "K80")});
    const auto bill = [&](const std::string& rates) {
      return report_of_march(store, "-o Type,Cost --rates " + scratch.write("rates", rates));
    };
    for (const char* rates : {"gpu:a100=2.5\ndefault=1", "gres/gpu:a100=2.5\ndefault=1",
                              "\"a100\"=2.5\ndefault=1", "GRES/GPU:A100=2.5\ngres/gpu=1",
                              "a100=2.5\nk80=9\ndefault=1", "a100=2.5\nv100=1\nb300=9"}) {
      require_equal(rates + bill(rates).out, rates + std::string("A100|2.5\nv100|1\n"));
    }
    for (const auto& [rates, cause] :
         {std::pair("a10O=2.5\ndefault=1", "the rates name a10o, a type that neither"),
          std::pair("a100=2.5", "no price for v100"),
          std::pair("a100=2.5\ngpu:a100=3", "a100 has two prices")}) {
      const Result refused = bill(rates);
      require_equal(refused.status, 1);
      require_equal(refused.out, "");
      require_contains(refused.err, cause);
    }
  }
}

Test(stored_figures, an_answer_from_a_part_of_the_store_exits_with_3) {
  for (const char* damage : {"gzip", "rm"}) {
    const Scratch store;
    store_runs(store.path(), {hour_on_type(1, kMarchFirst - kDay, "v100"),
                              hour_on_type(2, kMarchFirst + kDay, "a100")});
    output_of(fmt::format("{} {}/*/2026-02/*.ndjson", damage, store.path()));
    for (const std::string command : {"report --csv", "report --html", "jobs", "common", "usage",
                                      "idle", "suspects", "export"}) {
      require_equal(command + show(ask_store(store.path(), command + " -S 2026-02").status),
                    command + "3");
    }
    require_equal(ask_store(store.path(), "who n1 --at 2026-02-28T00:30").status, 3);
    require_equal(ask_store(store.path(), "report -S 2026-02 -nP -o Type").out, "a100\n");
    require_equal(report_of_march(store.path(), "").status, 0);
  }
}

Test(stored_figures, a_page_that_cannot_be_written_leaves_the_old_one) {
  const Scratch scratch;
  store_runs(scratch.path("store"), {hour_on_type(1, kMarchFirst, "a100")});
  const std::string page = scratch.write("www/march.html", "the old page");
  output_of(fmt::format("chmod 640 {0} && ln -s {0} {1}", page, scratch.path("link")));
  const std::string command =
      fmt::format("report --store {} --period 2026-03 --html ", scratch.path("store"));
  const Result full = run(fmt::format("trap '' XFSZ; ulimit -f 2; SLURM_CONF=/nonexistent {} {}{}",
                                      stage_path("bin/gpuidx"), command, page));
  require_equal(full.status, 1);
  require_contains(full.err, "march.html was not written");
  require_equal(output_of(fmt::format("cd {}; ls -A; cat march.html", scratch.path("www"))),
                "march.html\nthe old page");

  require_equal(gpuidx(command + scratch.path("link")).status, 0);
  require_contains(output_of("cat " + page), "GPU hours by type");
  require_equal(output_of("stat -c %a " + page), "640");
  require_contains(gpuidx(command + "/dev/stdout | cat").out, "GPU hours by type");
}

Test(stored_figures, a_leaked_gpu_is_not_free) {
  const Scratch scratch;
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    const auto node = [](Time since, std::map<uint32_t, std::string> leaked) {
      return to_record(Capacity{"lab", "n1", since, false, {{"a100", 2}}, std::move(leaked)});
    };
    store_runs(store, {hour_on_type(1, kMarchFirst, "a100")});
    store_records(store, {node(kMarchFirst, {}), node(kMarchFirst + kHour, {{1, "a100"}}),
                          node(kMarchFirst + 4 * kHour, {}),
                          to_record(CensusSeries{"lab", kMarchFirst, kMarchFirst + kDay, 300})});
    const std::string day = "report -S 2026-03-01 -E 2026-03-02 -t hours -nP ";
    require_equal(ask_store(store, day).out, "a100|1|0|3|44|48\n");
    require_equal(ask_store(store, day + "--by gpu -o GPU,Leaked,Free").out,
                  "n1:0|0|23\nn1:1|3|21\n");
  }
}

}  // namespace gpuidx::test
