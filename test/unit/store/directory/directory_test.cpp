#include <sys/stat.h>

#include "record/card.h"
#include "record/delivery_status.h"
#include "store/directory/store_root.h"
#include "store/writer.h"
#include "support/check.h"
#include "support/runs.h"
#include "support/shell.h"
#include "support/store_oracle.h"

namespace gpuidx::test {
namespace {

StoreOptions options_at(const std::string& location) {
  StoreOptions options;
  options.location = location;
  return options;
}

Run run_numbered(uint32_t jobid, Time start = kMarchFirst) {
  return make_run(jobid, start, start + kHour, "n1:0");
}

std::string line_of(uint32_t jobid) { return to_record(run_numbered(jobid)).json; }

Indices jobids_in(const std::string& location, Strings* warnings = nullptr) {
  Indices jobids;
  reader_of(location, warnings)->runs({}, Detail::kBrief, [&](const Run& run) {
    jobids.push_back(run.jobid);
  });
  return jobids;
}

mode_t permissions_of(const std::string& path) {
  struct stat status {};
  require(stat(path.c_str(), &status) == 0, path + " is missing");
  return status.st_mode & 0777;
}

Record mark_seen_at(Time seen) {
  DeliveryStatus mark;
  mark.cluster = "lab";
  mark.recording_since = kMarchFirst;
  mark.seen = seen;
  return to_record(mark);
}

}  // namespace

Test(directory, a_missing_store_is_an_error_and_an_empty_one_is_not) {
  const Scratch scratch;
  require_error([&] { jobids_in(scratch.path("none")); }, "none: No such file");
  require_error([&] { reader_of(scratch.path("none"))->records(Kind::kMark, {}, {}); }, "none");
  const std::string file = scratch.write("file", "");
  require_error([&] { jobids_in(file); }, "Not a directory");
  require_error([&] { store_runs(file, {run_numbered(1)}); }, "not a directory");
  require_equal(jobids_in(scratch.path()), {});
}

Test(directory, the_first_first_hand_copy_wins) {
  const Scratch scratch;
  const Run first = run_numbered(1);
  Run second = first;
  second.username = "eve";
  Run imported = second;
  imported.source = "sacct";
  imported.end += kDay;
  store_runs(scratch.path(), {imported});
  store_runs(scratch.path(), {first, second, imported});
  store_runs(scratch.path(), {second});
  const auto reader = reader_of(scratch.path());
  require_equal(require_same_runs(*reader, {first}, {}, Detail::kWhole), 1);
  RunFilter only_the_losers;
  only_the_losers.users = {"eve"};
  require_same_runs(*reader, {}, only_the_losers, Detail::kBrief);
}

// Three copies, each first-hand or not, and each found by the search or not.
Test(directory, which_copy_wins_does_not_depend_on_the_search) {
  for (unsigned first_hand = 0; first_hand < 8; ++first_hand) {
    const Scratch scratch;
    std::vector<Run> copies(3, run_numbered(1));
    for (size_t i = 0; i < copies.size(); ++i) {
      copies[i].username = fmt::format("copy{}", i);
      if ((first_hand >> i) % 2 == 0) copies[i].source = "sacct";
      store_runs(scratch.path(), {copies[i]});
    }
    const auto own = std::find_if(copies.begin(), copies.end(), std::mem_fn(&Run::is_first_hand));
    const Run& winner = own != copies.end() ? *own : copies.back();
    for (unsigned found = 1; found < 8; ++found) {
      RunFilter filter;
      for (size_t i = 0; i < copies.size(); ++i) {
        if ((found >> i) % 2 != 0) filter.users.insert(copies[i].username);
      }
      require_same_runs(*reader_of(scratch.path()), {winner}, filter, Detail::kBrief);
    }
  }
}

Test(directory, the_import_written_last_wins_whichever_writer_began_first) {
  const Scratch scratch;
  const std::unique_ptr<Writer> writers[] = {open_writer(options_at(scratch.path())),
                                             open_writer(options_at(scratch.path()))};
  Run run = run_numbered(1);
  run.source = "sacct";
  for (const int writer : {0, 1, 0, 0}) {
    ++run.end;
    writers[writer]->write({to_record(run)});
    require_same_runs(*reader_of(scratch.path()), {run}, {}, Detail::kBrief);
  }
}

Test(directory, a_line_cut_at_any_byte_is_dropped_silently) {
  const Scratch scratch;
  const std::string last = line_of(2);
  for (size_t size = 0; size <= last.size(); ++size) {
    scratch.write("run/2026-03/a.ndjson", line_of(1) + "\n" + last.substr(0, size));
    require_equal(jobids_in(scratch.path()), size < last.size() ? Indices{1} : Indices{1, 2});
  }
}

Test(directory, a_file_saved_by_an_editor_reads_the_same) {
  const Scratch scratch;
  scratch.write("run/2026-03/a.ndjson",
                "\xef\xbb\xbf" + line_of(1) + "\r\n\r\n " + line_of(2) + "\r\n");
  scratch.write("run/2026-03/a.ndjson~", "a backup\n");
  scratch.write("run/README", "not a month\n");
  require_equal(jobids_in(scratch.path()), {1, 2});
}

Test(directory, damaged_lines_are_named_with_and_without_an_index) {
  const Scratch scratch;
  const std::string path = scratch.write(
      "run/2026-03/a.ndjson", line_of(1) + "\n{\"jobid\":\n{\"jobid\":7}\n" + line_of(2) + "\n");
  for (int round = 0; round < 2; ++round) {
    Strings warnings;
    require_equal(jobids_in(scratch.path(), &warnings), {1, 2});
    require_equal(warnings.size(), 2);
    require_contains(warnings[0], path);
    require_contains(warnings[0], fmt::format("offset {} ", line_of(1).size() + 1));
    require_contains(warnings[1], "\"state\" is missing");
    require_contains(open_writer(options_at(scratch.path()))->set_up(false).back(), "answers: 2");
  }
}

Test(directory, a_writer_outlives_retention_and_edits) {
  const Scratch scratch;
  const std::string store = scratch.path("store");
  const auto writer = open_writer(options_at(store));
  writer->write({to_record(run_numbered(1)), to_record(run_numbered(2, kMarchFirst + 31 * kDay))});
  output_of("rm -r " + store + "/run/2026-03");
  writer->write({to_record(run_numbered(3))});
  require_equal(jobids_in(store), {3, 2});
  output_of("truncate -s 100 " + store + "/run/2026-03/*.ndjson");
  writer->write({to_record(run_numbered(4))});
  Strings warnings;
  require_equal(jobids_in(store, &warnings), {4, 2});
  require_equal(warnings.size(), 1);
  output_of("rm -r " + store);
  writer->write({to_record(run_numbered(5))});
  writer->write({to_record(run_numbered(6))});
  require_equal(jobids_in(store), {5, 6});
  require_equal(directory::list_data_files(store + "/run/2026-03").size(), 1);
}

Test(directory, a_question_about_a_node_opens_no_other_collectors_files) {
  const Scratch scratch;
  const auto collect = [&](const std::string& own, const Strings& nodes) {
    StoreOptions options = options_at(scratch.path());
    options.node = own;
    std::vector<Record> cards;
    for (const std::string& node : nodes)
      cards.push_back(to_record(Card{"lab", {node, 0}, kMarchFirst, "node", "GPU-" + node}));
    store_batch(*open_writer(options), cards);
  };
  const auto cards_of = [&](const std::string& node, Strings* warnings = nullptr) {
    Strings uuids;
    reader_of(scratch.path(), warnings)
        ->records(Kind::kCard, {{}, {}, {node}},
                  [&](const json::Value& record) { uuids.push_back(card_from_json(record).uuid); });
    return join(uuids, " ");
  };
  collect("n1", {"n1", "its-old-name"});
  collect("n10", {"n10"});
  collect("n1.short", {"n1.short"});
  for (const std::string node : {"n1", "its-old-name", "n10", "n1.short"})
    require_equal(cards_of(node), "GPU-" + node);

  const std::string of_n10 = scratch.path("card/2026-03/*.node=n10.ndjson");
  output_of(R"(sed -i 's/"node":"n10"/"node":"n11"/; $a torn' )" + of_n10);
  require_equal(cards_of("n1"), "GPU-n1");
  open_writer(options_at(scratch.path()))->set_up(false);
  Strings warnings;
  require_equal(cards_of("n11", &warnings), "GPU-n10");
  require_equal(warnings.size(), 1U);
}

Test(directory, lines_that_are_parked_while_a_month_is_read_are_not_missed_silently) {
  const Scratch scratch;
  store_runs(scratch.path(), {run_numbered(1)});
  output_of("rm " + scratch.path("run/2026-03/*.index"));
  const auto park = [&](const Run& /*run*/) {
    scratch.write("run/2026-03/1~2.ndjson", line_of(2) + "\n");
  };
  require_error([&] { reader_of(scratch.path())->runs({}, Detail::kBrief, park); },
                "was rewritten while it was being read");
}

Test(directory, only_the_mark_is_written_below_the_margin) {
  const Scratch scratch;
  StoreOptions options = options_at(scratch.path());
  options.keep_free = uint64_t{1} << 62;
  const auto receipts =
      open_writer(options)->write({to_record(run_numbered(1)), mark_seen_at(kMarchFirst)});
  require_equal(receipts.at(0).verdict, Receipt::kRetry);
  require_contains(receipts[0].reason, "keep_free");
  require_equal(receipts.at(1).verdict, Receipt::kStored);
  require_equal(jobids_in(scratch.path()), {});
}

Test(directory, an_unreadable_record_is_rejected_alone) {
  const Scratch scratch;
  Record two_lines = to_record(run_numbered(1));
  two_lines.json.insert(1, "\n");
  const auto receipts =
      open_writer(options_at(scratch.path()))
          ->write({two_lines, to_record(run_numbered(0)), to_record(run_numbered(3))});
  require_equal(receipts.at(0).verdict, Receipt::kRejected);
  require_contains(receipts.at(1).reason, "jobid");
  require_equal(jobids_in(scratch.path()), {3});
}

Test(directory, only_records_of_the_present_are_replaced) {
  const Scratch scratch;
  Card card{"lab", {"n1", 0}, kMarchFirst, "node", "GPU-first", "", ""};
  const Record first_card = to_record(card);
  card.uuid = "GPU-second";
  store_records(scratch.path(), {mark_seen_at(kMarchFirst), first_card});
  store_records(scratch.path(), {mark_seen_at(kMarchFirst + 30), to_record(card)});
  RecordFilter next_year;
  next_year.window.from = kMarchFirst + 365 * kDay;
  const auto reader = reader_of(scratch.path());
  require_equal(require_same_records(*reader, {mark_seen_at(kMarchFirst + 30)}, next_year), 1);
  require_equal(require_same_records(*reader, {first_card}, next_year), 1);
}

Test(directory, the_top_decides_who_may_read) {
  const Scratch scratch;
  const auto top_after = [&](const std::string& name, std::optional<bool> world_readable) {
    StoreOptions options = options_at(scratch.path(name));
    options.world_readable = world_readable;
    open_writer(options)->write({to_record(run_numbered(1))});
    return permissions_of(options.location);
  };
  umask(027);
  require_equal(top_after("imported", std::nullopt), 0750);
  require_equal(top_after("private", false), 0700);
  require_equal(top_after("private", true), 0700);
  require_equal(top_after("deep/public", true), 0755);
  require_equal(permissions_of(scratch.path("deep")), 0755);
  const std::string month = scratch.path("deep/public/run/2026-03");
  require_equal(permissions_of(month), 0755);
  require_equal(permissions_of(directory::list_data_files(month).at(0)), 0644);
  require_equal(top_after("deep/public", false), 0750);
}

}  // namespace gpuidx::test
