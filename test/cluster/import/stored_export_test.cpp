#include "record/card.h"
#include "record/census.h"
#include "record/delivery_status.h"
#include "record/usage.h"
#include "support/check.h"
#include "support/cluster.h"
#include "support/odd_history.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

Record usage_of(const Run& run, const Gpu& gpu) {
  Usage usage;
  usage.cluster = run.cluster;
  usage.jobid = run.jobid;
  usage.gpu = gpu;
  usage.start = run.start;
  usage.end = run.end;
  usage.util_mean = 0.1;
  return to_record(usage);
}

Record card_of(const Gpu& gpu) {
  return to_record(Card{"lab", gpu, kMarchFirst, "node", "", "", ""});
}

Strings sorted(Strings lines) {
  std::sort(lines.begin(), lines.end());
  return lines;
}

Strings exported(const std::string& store, const std::string& options = "") {
  const Result result = gpuidx("export --store " + store + " " + options);
  require(result.status == 0, result.err);
  return sorted(lines_of(result.out));
}

}  // namespace

Test(stored_export, moves_everything_from_store_to_store) {
  OddHistory history(6);
  std::vector<Record> records{card_of({"n1", 0}),
                              usage_of(make_run(1, kMarchFirst, kMarchFirst + 9, ""), {"n1", 0})};
  for (uint32_t jobid = 1; jobid <= 60; ++jobid) {
    Run run = history.run(jobid);
    const bool has_started = !run.nodes.empty() || run.elapsed() > 0;
    if (has_started) run.partition = split_list(run.partition).at(0);  // import would cut the list
    records.push_back(to_record(run));
  }
  Strings lines;
  for (const Record& record : records) lines.push_back(record.json);
  const Scratch scratch;
  const Strings stores{scratch.path("first"), new_index_url(), scratch.path("last")};
  store_records(stores[0], records);
  for (size_t i = 1; i < stores.size(); ++i) {
    const std::string file =
        scratch.write("history", gpuidx("export --store " + stores[i - 1]).out);
    const Result imported = gpuidx("import --store " + stores[i] + " " + file);
    require(imported.status == 0, imported.err);
    require_equal(exported(stores[i]), sorted(lines));
  }
}

Test(stored_export, filters_narrow_every_kind) {
  Run eves = make_run(2, kMarchFirst + kDay, kMarchFirst + 2 * kDay, "n2:1");
  eves.username = "eve";
  const Run adas = make_run(1, kMarchFirst, kMarchFirst + kHour, "n1:0");
  DeliveryStatus mark;
  mark.cluster = "lab";
  mark.recording_since = kMarchFirst;
  const std::vector<Record> records{
      to_record(adas),           usage_of(adas, {"n1", 0}), card_of({"n1", 0}), to_record(eves),
      usage_of(eves, {"n2", 1}), card_of({"n2", 1}),        card_of({"n2", 0}), to_record(mark)};
  const std::pair<const char*, Indices> cases[] = {
      {"", {0, 1, 2, 3, 4, 5, 6}}, {"-u eve", {3, 4, 5, 6}},
      {"--gpu n2:1", {3, 4, 5}},   {"-j 1 --kind Usage", {1}},
      {"--kind card -N n1", {2}},  {"-S 2026-03-01T12:00 --kind run,usage", {3, 4}},
      {"-u nobody", {}},           {"-M other", {}},
  };
  const Scratch scratch;
  for (const std::string& store : {scratch.path(), new_index_url()}) {
    store_records(store, records);
    for (const auto& [options, positions] : cases) {
      Strings expected;
      for (const uint32_t position : positions) expected.push_back(records[position].json);
      require_equal(exported(store, options), sorted(expected));
    }
  }
}

Test(stored_export, is_safe_on_a_terminal_and_loud_about_failure) {
  Run run = make_run(1, kMarchFirst, kMarchFirst + kHour, "n1:0");
  run.job_name = "a\x1b[2J\x7f\u009b é";
  const Scratch scratch;
  store_runs(scratch.path(), {run});
  const std::string line = exported(scratch.path()).at(0);
  require_contains(line, R"(a\u001B[2J\u007f\u009b é)");
  require_equal(json::text(json::parse(line), "job_name"), run.job_name);

  const std::pair<std::string, const char*> failures[] = {
      {scratch.path() + " --kind mark", "unknown kind 'mark'"},
      {scratch.path() + " >/dev/full", "No space left"},
      {scratch.path("none"), "No such file"},
      {new_index_url() + " --kind usage", "no such index"},
  };
  for (const auto& [arguments, cause] : failures) {
    const Result result = gpuidx("export --store " + arguments);
    require_equal(result.status, 1);
    require_contains(result.err, cause);
  }
}

Test(stored_export, a_census_is_copied_but_never_over_a_later_one) {
  const Scratch scratch;
  const std::string source = scratch.path("source");
  const auto census_until = [](Time seen) {
    return to_record(CensusSeries{"lab", kMarchFirst, seen, 600});
  };
  store_records(source, {census_until(kMarchFirst + kHour)});
  const std::string file = scratch.write("history", gpuidx("export --store " + source).out);
  for (const std::string& copy : {scratch.path("copy"), new_index_url()}) {
    const auto seen_after_import = [&] {
      require_equal(gpuidx("import --store " + copy + " " + file).status, 0);
      return gpuidx("export --kind census --store " + copy + " | jq -r '.\"@seen\"'").out;
    };
    require_equal(seen_after_import(), "2026-03-01T01:00:00\n");
    store_records(copy, {census_until(kMarchFirst + 2 * kHour)});
    require_equal(seen_after_import(), "2026-03-01T02:00:00\n");
  }
}

}  // namespace gpuidx::test
