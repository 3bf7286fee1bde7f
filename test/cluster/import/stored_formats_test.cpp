// Files as sites have them, into both kinds of store. test/data/history has invented jobs in the
// shapes that Slurm gives them.

#include "record/card.h"
#include "record/census.h"
#include "record/record.h"
#include "record/run_json.h"
#include "record/usage.h"
#include "support/check.h"
#include "support/cluster.h"
#include "support/runs.h"

namespace gpuidx::test {
namespace {

struct ImportSample {
  Strings files;     // imported one by one, in this order and in the reverse
  std::string runs;  // job, user, state, nodes, GPU-seconds and GPUs
};

std::string history_file(const std::string& name) {
  return source_path("test/data/history/" + name);
}

std::string imported_runs(const std::string& store) {
  return gpuidx(
             "jobs -S 2019-01-01 --json --store " + store +
             R"jq( | jq -r 'sort_by(.jobid, ."@start")[] | [.jobid, .username // "-", .state, )jq"
             R"jq(.nodes, (.gpu_seconds // "?" | numbers |= floor), (.gpu_ids // [])[]] | join(" ")')jq")
      .out;
}

Result import_into(const std::string& store, const std::string& arguments) {
  return gpuidx(fmt::format("import -M lab --store {} {}", store, arguments));
}

void require_imported(const ImportSample& sample) {
  for (const bool is_reversed : {false, true}) {
    if (is_reversed && sample.files.size() == 1) break;
    Strings files = sample.files;
    if (is_reversed) std::reverse(files.begin(), files.end());
    const Scratch scratch;
    for (const std::string& store : {scratch.path("store"), new_index_url()}) {
      for (const std::string& file : files) {
        const Result result = import_into(store, history_file(file));
        require(result.status == 0, file + ": " + result.err);
      }
      require_equal(imported_runs(store), sample.runs);
      for (const std::string& file : files) {
        require_contains(import_into(store, "--json " + history_file(file)).out,
                         R"("runs":0,"without_indices":0,"other_records":0)");
      }
    }
  }
}

// What jq makes of each record that the file gives, which must be alike in both kinds of store.
void require_exported(const std::string& file, const std::string& filter, const Strings& lines) {
  const Scratch scratch;
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    const Result result = import_into(store, history_file(file));
    require(result.status == 0, result.err);
    const std::string command =
        fmt::format("export --store {} | jq -c '{}' | LC_ALL=C sort", store, filter);
    require_equal(lines_of(gpuidx(command).out), lines);
  }
}

}  // namespace

Test(stored_formats, tables_of_sacct) {
  require_imported({{"blank-user.txt"},
                    "101 ada COMPLETED elm1 7200\n102 - COMPLETED elm2 28800\n"
                    "103 bram COMPLETED oak2 1800\n"});
  require_imported({{"comma-nodelist.csv"},
                    "201 ada COMPLETED elm1 3600\n202 bram COMPLETED elm1,oak2 28800\n"
                    "203 cleo COMPLETED elm[1,3] 3600\n"});
  require_imported({{"numeric-gres.txt"},
                    "601 ada COMPLETED elm1 7200\n602 bram COMPLETED elm2 28800\n"
                    "603 cleo COMPLETED oak2 0\n"});
  require_imported({{"xdmod.txt"},
                    "1101 ada COMPLETED elm1 7200\n1102 bram CANCELLED elm[1-2] 21600\n"
                    "1104 cleo FAILED oak2 600\n"});
  require_imported({{"fixed-width.txt"},
                    "1401 ada COMPLETED elm1 7200\n1402 bram CANCELLED elm[1-2] 7200\n"
                    "1403 cleo OUT_OF_MEMORY oak2 1200\n1404 ada COMPLETED pine1 ?\n"});
  require_imported(
      {{"backslash-t.txt"}, "1501 ada COMPLETED elm1 7200\n1502 bram COMPLETED elm[1-2] 7200\n"});
  require_imported({{"all-newline-pipe.txt"},
                    "1601 ada COMPLETED elm1 7200\n1602 bram COMPLETED elm2 28800\n"
                    "1603 cleo COMPLETED oak2 1800\n"});
  require_imported({{"cpu-only.txt"},
                    "1701 ada COMPLETED elm1 7200\n1702 bram COMPLETED ash1 0\n"
                    "1703 cleo COMPLETED elm1 0\n1704 ada COMPLETED elm2 1800\n"});
}

Test(stored_formats, json_and_logs) {
  require_imported({{"stock-19.05.ndjson"},
                    "301 ada COMPLETED elm[1-2] 14400\n302 bram COMPLETED elm1 1800\n"
                    "303 bram COMPLETED oak2 3600\n304 cleo CANCELLED  0\n"});
  require_imported({{"sacct-22.05.json"},
                    "1001 ada COMPLETED elm1 7200\n1003 bram FAILED elm2 1800\n"
                    "1004 cleo COMPLETED elm1,oak2 28800\n"});
  require_imported({{"filetxt.log"},
                    "1201 ada COMPLETED elm1,oak2 7200\n1203 bram FAILED elm2 1800\n"
                    "1204 cleo REQUEUED elm1 2400\n1204 cleo COMPLETED elm2 14400\n"
                    "1205 ada CANCELLED  0\n"});
  const Scratch scratch;
  import_into(scratch.path("store"),
              history_file("{stock-19.05.ndjson,sacct-22.05.json,filetxt.log}"));
  require_equal(
      gpuidx("jobs -j 302,1002,1202 -nP -o JobID,ExitCode --store " + scratch.path("store")).out,
      "302+0|0:0\n302+1|0:0\n1002_0|\n1202_0|1:0\n");
}

Test(stored_formats, a_better_copy_is_merged_in_either_order) {
  require_imported({{"first-reqtres.txt", "then-alloctres.txt"},
                    "401 ada COMPLETED elm1 7200\n402 bram COMPLETED elm2 7200\n"});
  const std::string ended =
      "1301 ada COMPLETED elm1 7200 elm1_gpu0 elm1_gpu2\n"
      "1302 bram FAILED elm1,oak2 3600 elm1_gpu3 oak2_gpu0\n";
  require_imported({{"scontrol.txt"}, ended});
  require_imported(
      {{"scontrol.txt", "sacct.txt"}, ended + "1303 cleo COMPLETED elm2 7200 elm2_gpu1\n"});
}

Test(stored_formats, the_json_of_an_old_sacct_does_not_bill_the_wait) {
  const std::string runs =
      "101 ada COMPLETED elm1 7200\n102 bram COMPLETED elm2 28800\n103 cleo CANCELLED  0\n";
  require_imported({{"sacct-22.05.7.json"}, runs});
  require_imported({{"sacct-22.05.7.json", "sacct-22.05.7.txt"}, runs});
}

Test(stored_formats, cut_logs_starts_of_jobs_and_other_times_lose_no_run) {
  require_imported({{"filetxt-cut.log"},
                    "1001 ada COMPLETED elm1 7200\n1002 bram COMPLETED elm2 28800\n"
                    "1003 cleo COMPLETED oak2 1800\n1004 bram COMPLETED elm2 ?\n"
                    "1005 ada COMPLETED elm1 3600\n"});
  require_exported("filetxt-cut.log", "select(.exit_code | not).jobid", {"1002", "1004"});
  require_imported(
      {{"kafka.ndjson"}, "1101 ada COMPLETED elm1 7200\n1102 bram COMPLETED elm2 28800\n"});
  require_imported(
      {{"slash-dash.txt"}, "1301 ada COMPLETED elm1 7200\n1302 bram COMPLETED elm2 28800\n"});
}

Test(stored_formats, the_json_of_squeue_gives_indices) {
  require_imported({{"squeue-24.11.json", "after-squeue.txt"},
                    "1201 ada COMPLETED elm1 7200 elm1_gpu0 elm1_gpu2\n"
                    "1202 bram COMPLETED elm1,oak2 14400 elm1_gpu3 oak2_gpu0\n"
                    "1203 cleo COMPLETED elm1 7200\n"});
}

Test(stored_formats, exit_codes_of_steps_partitions_and_mig_cards_are_kept) {
  require_exported("derived.txt", "[.jobid, .derived_ec]",
                   {R"([301,"1:0"])", R"([302,"0:11"])", R"([303,"0:0"])"});
  require_exported(
      "partitions.ndjson", "[.jobid, .partition]",
      {R"([401,"short"])", R"([402,"long"])", R"([403,"short"])", R"([404,"short,long"])"});
  require_exported(
      "jobstats.txt",
      ".jobstats[] | select(.util_mean | not) | [.node, .device_minor, .mem_max_bytes]",
      {R"(["elm1",1,21474836480])", R"(["mig1",2,6442450944])"});
  const Scratch scratch;
  import_into(scratch.path("store"), history_file("jobstats.txt"));
  const std::string usage = gpuidx("usage 801 --store " + scratch.path("store")).out;
  require_contains(usage, "mig1 /dev/nvidia2");
  require_lacks(usage, "0%");
}

Test(stored_formats, another_accelerator_is_named) {
  const Scratch scratch;
  const Result result = import_into(scratch.path("store"), history_file("dcu.txt"));
  require_equal(lines_of(result.err).size(), 1);
  require_contains(result.err, "gres/dcu, held by 1 run, is not counted");
  require_contains(imported_runs(scratch.path("store")), "1403 cleo COMPLETED cpu1 0\n");
}

Test(stored_formats, steps_and_events_come_back_from_pandas) {
  require_exported(
      "pandas.ndjson",
      "[.kind, .step_id, .xid, .failed_task, .failed_at, .step_count, .last_step_id] | map(values)",
      {R"(["health",48])", R"(["step","0",1,"2026-03-02T08:19:58.250"])",
       R"(["step","201",40,"240"])", R"(["step","batch"])", "[]"});
}

Test(stored_formats, indices_that_wait_for_their_run_survive_an_export) {
  const Scratch scratch;
  require_contains(import_into(scratch.path("a"), "--json " + history_file("scontrol.txt")).out,
                   R"("unfinished":1)");
  gpuidx(fmt::format("export --store {} >{}", scratch.path("a"), scratch.path("export")));
  const std::string store = new_index_url();
  import_into(store, scratch.path("export"));
  import_into(store, history_file("sacct.txt"));
  require_equal(gpuidx("report -S 2026-03-02 -E 2026-03-03 --by gpu --gpu elm2:1 --json --store " +
                       store + " | jq 'map(.gpu_seconds) | add | floor'")
                    .out,
                "7200\n");
}

Test(stored_formats, the_whole_file_mends_a_cut_one_and_an_empty_one_is_an_error) {
  const Scratch scratch;
  const std::string text =
      "JobID|State|Start|End|NodeList|AllocTRES\n1|FAILED|1772323200|1772323210|n1|gres/gpu=16\n";
  const std::string cut = scratch.write("cut", text.substr(0, text.size() - 2));
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    const Result first = import_into(store, cut);
    require_equal(first.status, 0);
    require_contains(first.err, "cut:2: no line break ends the file");
    require_equal(import_into(store, scratch.write("whole", text)).err, "");
    import_into(store, cut);
    require_equal(imported_runs(store), "1 - FAILED n1 160\n");
  }
  const Result empty = import_into(scratch.path("store"), "- </dev/null");
  require_equal(empty.status, 1);
  require_contains(empty.err, "standard input: it is empty");
}

Test(stored_formats, rows_without_a_header_take_columns_and_the_store_shows_what_is_tracked) {
  const Scratch scratch;
  const std::string file = scratch.write("rows", "1|FAILED|1772500000|1772500010|n1|cpu=1\n");
  const std::string columns = "--columns JobID%20,State,Start,End,NodeList,AllocTRES ";
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    require_contains(import_into(store, file).err, "give --columns");
    require_contains(import_into(store, "--columns JobID,End " + file).err, "lacks State, Start");
    import_into(store, columns + file);
    require_equal(imported_runs(store), "1 - FAILED n1 ?\n");
    import_into(store, history_file("sacct.txt"));
    import_into(store, columns + file);
    require_contains(imported_runs(store), "1 - FAILED n1 0\n");
  }
}

Test(stored_formats, records_of_every_kind_are_stored_only_once) {
  const Scratch scratch;
  const Run run = make_run(1, kMarchFirst, kMarchFirst + 9, "n1:0");
  const Run seen = make_run(2, kMarchFirst, kMarchFirst + 9, "n1:1");
  Usage usage;
  usage.cluster = "lab";
  usage.jobid = 1;
  usage.gpu = {"n1", 0};
  usage.start = usage.end = kMarchFirst;
  Capacity capacity;
  capacity.cluster = "lab";
  capacity.node = "n1";
  capacity.since = kMarchFirst;
  std::string text;
  for (const Record& record :
       {to_record(run), to_allocation_record(seen), to_record(usage), to_record(capacity),
        to_record(Card{"lab", {"n1", 0}, kMarchFirst, "node", "GPU-1", "", ""}),
        to_record(CensusSeries{"lab", kMarchFirst, kMarchFirst + 9, 1})}) {
    text += record.json + "\n";
  }
  const std::string file = scratch.write("records", text + text);
  for (const std::string& store : {scratch.path("store"), new_index_url()}) {
    require_contains(import_into(store, "--json " + file).out,
                     R"("runs":1,"without_indices":0,"other_records":5,"already_stored":5)");
    const std::string listing = "find " + scratch.path("store") + " -type f -printf '%p %s %T@\\n'";
    const std::string before = output_of(listing);
    require_contains(import_into(store, "--json " + file).out,
                     R"("runs":0,"without_indices":0,"other_records":0,"already_stored":10)");
    require_equal(output_of(listing), before);
  }
}

Test(stored_formats, a_full_disk_ends_the_import_with_its_counts) {
  const Scratch scratch;
  const std::string conf = scratch.write("gpuidx.conf", "keep_free=1000000G\n");
  const Result result =
      run(fmt::format("GPUIDX_CONF={} {} import -M lab --store {} {}", conf,
                      stage_path("bin/gpuidx"), scratch.path("store"), history_file("sacct.txt")));
  require_equal(result.status, 1);
  require_equal(result.out, "runs written: 0\n");
  require_contains(result.err, "the store has no room");
  require_contains(result.err, "after writing 0 records");
}

Test(stored_formats, a_list_may_have_more_values_than_one_record) {
  const Scratch scratch;
  const std::string record = run_to_json(make_run(1, kMarchFirst, kMarchFirst + 9, "n1:0"));
  const std::string hit =
      R"({"sort":[)" + join(Strings(500000, "0"), ",") + R"(],"_source":)" + record + "}";
  const std::string file =
      scratch.write("reply", R"({"hits":{"hits":[)" + join(Strings(9, hit), ",") + "]}}");
  require_equal(import_into(scratch.path("store"), file).out,
                "runs written: 1\nskipped, already in the store: 8\n");
}

}  // namespace gpuidx::test
