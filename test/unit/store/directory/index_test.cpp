#include <fcntl.h>

#include <future>

#include "store/directory/data_file.h"
#include "store/directory/store_root.h"
#include "store/writer.h"
#include "support/check.h"
#include "support/odd_history.h"
#include "support/runs.h"
#include "support/shell.h"
#include "support/store_oracle.h"

namespace gpuidx::test {
namespace {

// A store with one file of runs.
struct OneFile {
  explicit OneFile(uint32_t count) {
    StoreOptions options;
    options.location = scratch.path();
    writer = open_writer(options);
    add(count);
    data = directory::list_data_files(scratch.path("run/2026-03")).at(0);
    index = directory::index_path(data);
  }

  void add(uint32_t count) {
    std::vector<Record> batch;
    for (uint32_t i = 0; i < count; ++i) {
      const uint32_t jobid = runs.size() + 1;
      runs.push_back(make_run(jobid, kMarchFirst + jobid, kMarchFirst + jobid + 5, "n1:0"));
      batch.push_back(to_record(runs.back()));
    }
    writer->write(batch);
  }

  // As a failing disk would: the time that vouches for the index stays.
  void damage_index(const std::string& bytes) const {
    const File file(index, O_WRONLY | O_TRUNC);
    file.write(bytes);
    const timespec time = File(data, O_RDONLY).status().st_mtim;
    const timespec times[] = {time, time};
    require(futimens(file.descriptor(), times) == 0, "cannot set the time");
  }

  size_t check(const RunFilter& filter = {}, Strings* warnings = nullptr) const {
    return require_same_runs(*reader_of(scratch.path(), warnings), runs, filter, Detail::kBrief);
  }

  bool is_indexed() const { return directory::DataFile(Kind::kRun, data).has_whole_index(); }

  Scratch scratch;
  std::unique_ptr<Writer> writer;
  std::vector<Run> runs;
  std::string data;
  std::string index;
};

}  // namespace

Test(directory_index, answers_equal_brute_force) {
  const Scratch scratch;
  OddHistory history(1);
  std::vector<Run> runs;
  std::vector<Run> copies;
  std::vector<Record> usage;
  for (uint32_t i = 1; i <= 150; ++i) {
    runs.push_back(history.run(i));
    if (i % 3 == 0 && runs.back().is_first_hand())
      copies.push_back(history.imported_copy(runs.back()));
    if (i % 2 == 0) usage.push_back(history.usage(i));
  }
  for (const auto* batch : {&copies, &runs, &copies}) store_runs(scratch.path(), *batch);
  for (int twice = 0; twice < 2; ++twice) store_records(scratch.path(), usage);
  const auto reader = reader_of(scratch.path());
  size_t matched = 0;
  for (int i = 0; i < 60; ++i) {
    if (i == 57) output_of("rm " + scratch.path() + "/*/*/*.index");
    const Detail detail = i % 4 == 0 ? Detail::kWhole : Detail::kBrief;
    matched += require_same_runs(*reader, runs, history.filter(runs), detail);
    matched += require_same_records(*reader, usage, history.record_filter());
  }
  require(matched > 1000, "the filters match too little to tell");
}

Test(directory_index, damage_anywhere_changes_no_answer) {
  const OneFile store(6);
  RunFilter filter;
  filter.window.from = kMarchFirst + 2;
  filter.gpus = {{"n1", 0}};
  filter.nodes = {"n1"};
  filter.users = {"ada"};
  filter.states = {"COMPLETED"};
  const std::string sound = read_file(store.index).value_or("");
  for (size_t at = 0; at < sound.size(); at += 7) {
    std::string flipped = sound;
    flipped[at] ^= 0x10;
    store.damage_index(at % 3 == 0 ? sound.substr(0, at) : flipped);
    require_equal(store.check(filter), 6);
    require(!store.is_indexed(), fmt::format("damage at {} goes unnoticed", at));
  }
  require_contains(store.writer->set_up(false).at(1), "1 of 1");
  require_equal(read_file(store.index), sound);
  require_contains(store.writer->set_up(false).at(1), "0 of 1");
  require_contains(store.writer->set_up(true).at(1), "1 of 1");
}

Test(directory_index, a_stale_index_changes_no_answer) {
  OneFile store(8);
  const std::string before = read_file(store.index).value_or("");
  store.add(2);
  store.damage_index(before);  // its writer died between the two files
  RunFilter the_last;
  the_last.window.from = store.runs.back().end;
  require_equal(store.check(the_last), 1);
  store.writer->set_up(false);
  require(store.is_indexed(), "set_up leaves a dead writer's lines out");

  output_of(fmt::format("sed -i s/ada/eve/ {0} && touch -d tomorrow {0}", store.data));
  for (Run& run : store.runs) run.username = "eve";
  require_equal(store.check(), 10);
  output_of("sed -i 1d " + store.data);
  store.runs.erase(store.runs.begin());
  Strings warnings;
  require_equal(store.check({}, &warnings), 9);
  require_contains(warnings.at(0), "has lost records");
}

Test(directory_index, a_loss_is_told_until_it_is_accepted) {
  const std::tuple<const char*, size_t, const char*> losses[] = {
      {"truncate -s -2 $data", 3, " has lost records"},
      {"sed -i '3,$d' $data", 2, " has lost records"},
      {"truncate -s 0 $data", 0, " has lost records"},
      {"s=$(stat -c %s $data); sed -i '2,$d' $data; truncate -s $s $data", 1, " has lost records"},
      {"sed -i '$d' $data; touch -r $index $data", 3, " has lost records"},
      {"sed -i '$d' $data; truncate -s 60 $index", 3, " has lost records"},
      {"rm $data", 0, " is gone"},
  };
  for (const auto& [command, left, cause] : losses) {
    OneFile store(4);
    output_of(fmt::format("data={} index={}; {}", store.data, store.index, command));
    store.runs.resize(left);
    for (int round = 0; round < 2; ++round) {
      Strings warnings;
      store.check({}, &warnings);
      require(warnings.size() == 1, command);
      require_contains(warnings[0], store.data + cause);
      require_equal(store.writer->set_up(false).back(), warnings[0]);
    }
    RunFilter later;
    later.window.from = kMarchFirst + kDay;
    store.check(later);
    require_contains(store.writer->set_up(true).back(), "accepted the loss");
    store.check();
  }
}

Test(directory_index, a_compressed_file_is_told_of_with_or_without_its_index) {
  for (const char* command : {"gzip *.ndjson", "gzip *", "rm *.index; gzip *"}) {
    OneFile store(2);
    const std::string in_month = "cd " + store.scratch.path("run/2026-03") + " && ";
    output_of(in_month + command);
    require_contains(store.writer->set_up(true).back(), "uncompress it");
    Strings warnings;
    require_same_runs(*reader_of(store.scratch.path(), &warnings), {}, {}, Detail::kBrief);
    require_contains(warnings.at(0), store.data + ".gz is left out");
    output_of(in_month + "gunzip -k *.gz");
    require_equal(store.check(), 2);
  }
}

Test(directory_index, what_loses_no_record_or_whole_months_is_quiet) {
  OneFile store(3);
  output_of(fmt::format("sed -i s/ada/x/ {0} && truncate -s -1 {0}", store.data));
  for (Run& run : store.runs) run.username = "x";
  require_equal(store.check(), 3);
  output_of("rm -r " + store.scratch.path("run/2026-*"));
  store.runs.clear();
  store.check();
}

Test(directory_index, a_file_that_is_being_written_shows_no_loss) {
  OneFile store(1);
  auto writing = std::async(std::launch::async, [&] {
    for (int i = 0; i < 150; ++i) store.add(1);
  });
  while (writing.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    require_equal(directory::DataFile(Kind::kRun, store.data).loss_in({}), "");
  }
  require_equal(store.check(), 151);
}

Test(directory_index, grows_across_blocks_and_rebuilds) {
  OneFile store(3);
  store.writer->set_up(true);
  store.add(directory::kRowsPerBlock - 4);
  for (const uint32_t count : {1, 1, 7}) {
    store.add(count);
    require(store.is_indexed(), "the writer leaves lines out of its index");
  }
  require_equal(directory::DataFile(Kind::kRun, store.data).blocks().size(), 2);
  RunFilter both_blocks;
  both_blocks.window = {kMarchFirst + 1000, kMarchFirst + 1030};
  require_equal(store.check(both_blocks), 36);
  remove_file(store.index);
  store.add(1);
  RunFilter the_last;
  the_last.jobs.push_back({store.runs.back().jobid, {}, {}});
  require_equal(store.check(the_last), 1);
}

}  // namespace gpuidx::test
