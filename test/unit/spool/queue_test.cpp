#include <fcntl.h>
#include <unistd.h>

#include <random>

#include "base/error.h"
#include "spool/queue_reader.h"
#include "spool/queue_writer.h"
#include "support/check.h"
#include "support/shell.h"
#include "unit/spool/fake_environment.h"

namespace gpuidx::test {
namespace {

// The name that a process on another host would give its segment.
constexpr const char* kForeign = "0000000000000001-00000000-0123456789abcdef-77.spool1";

struct Drained {
  Strings records;
  uint64_t lost = 0;
};

Strings take_all(spool::QueueReader& reader, size_t batch_bytes = 1000) {
  Strings records;
  while (const auto batch = reader.take(batch_bytes)) {
    for (const spool::Spooled& record : batch->records) records.push_back(record.payload);
    reader.commit(*batch);
  }
  return records;
}

// Looks twice. By default, so much time passes between that every segment counts as abandoned.
Drained drain(const std::string& queue, size_t batch_bytes, Time wait = spool::kAbandoned) {
  std::map<std::string, uint64_t> damage;
  FakeEnvironment environment;
  spool::QueueReader reader(
      queue, [&](const std::string& place, uint64_t lost) { damage.emplace(place, lost); },
      environment);
  Drained drained{take_all(reader, batch_bytes)};
  environment.pass(wait);
  for (const std::string& record : take_all(reader, batch_bytes)) drained.records.push_back(record);
  for (const auto& entry : damage) drained.lost += entry.second;
  return drained;
}

// A segment as the writer leaves it, without its seal, and where each record ends in it.
struct Sample {
  Strings records;
  std::vector<size_t> ends;
  std::string bytes;
  std::string seal;

  explicit Sample(unsigned seed) {
    std::mt19937 random(seed);
    const Scratch scratch;
    std::string path;
    {
      spool::QueueWriter writer(scratch.path(), 1 << 20);
      for (int i = 0; i < 6; ++i) {
        records.push_back(
            fmt::format("{{\"n\":{},\"x\":\"{}\"}}", i, std::string(random() % 60, 'x')));
        writer.append(records.back(), 1000 + i);
        path = scratch.path(spool::list_segments(scratch.path()).at(0));
        ends.push_back(read_file(path)->size());
      }
      bytes = *read_file(path);
    }
    seal = read_file(path)->substr(bytes.size());
  }
};

}  // namespace

Test(queue, a_cut_at_any_byte_costs_only_the_torn_record) {
  const Sample sample(3);
  const Scratch scratch;
  for (size_t cut = 0; cut <= sample.bytes.size(); ++cut) {
    scratch.write(kForeign, sample.bytes.substr(0, cut));
    // A record that lacks only its newline is whole.
    const auto whole = std::count_if(sample.ends.begin(), sample.ends.end(),
                                     [&](size_t end) { return end - 1 <= cut; });
    const bool is_clean = cut == 0 || contains(sample.ends, cut) || contains(sample.ends, cut + 1);
    const Drained drained = drain(scratch.path(), 16 + cut % 200);
    require_equal(drained.records, {sample.records.begin(), sample.records.begin() + whole});
    require_equal(drained.lost, is_clean ? 0 : 1);
    require_equal(list_directory(scratch.path()), {});
  }
}

Test(queue, a_damaged_byte_anywhere_costs_one_record_and_is_counted) {
  const Sample sample(4);
  const Scratch scratch;
  std::mt19937 random(5);
  for (size_t at = 0; at < sample.bytes.size(); ++at) {
    std::string bytes = sample.bytes + sample.seal;
    const char wrong[] = {'\n', '\x1e', '\0', static_cast<char>(bytes[at] ^ (1 << random() % 8))};
    bytes[at] = wrong[random() % 4];
    scratch.write(kForeign, bytes);
    const Drained drained = drain(scratch.path(), 16 + at % 200);
    require(drained.lost <= 1, fmt::format("byte {} cost {} records", at, drained.lost));
    Strings expected = sample.records;
    const auto struck =
        std::upper_bound(sample.ends.begin(), sample.ends.end(), at) - sample.ends.begin();
    if (drained.lost == 1) expected.erase(expected.begin() + struck);
    require_equal(drained.records, expected);
  }
}

Test(queue, a_zeroed_block_is_counted_record_by_record) {
  const Sample sample(6);
  const Scratch scratch;
  std::string bytes = sample.bytes;
  std::fill(&bytes[sample.ends[0] + 5], &bytes[sample.ends[3] - 5], '\0');
  scratch.write(kForeign, bytes);
  const Drained drained = drain(scratch.path(), 1000);
  require_equal(drained.records, {sample.records[0], sample.records[4], sample.records[5]});
  require_equal(drained.lost, 3);
}

Test(queue, another_hosts_open_segment_is_read_but_neither_skipped_nor_removed) {
  const Sample sample(7);
  const Scratch scratch;
  std::string with_hole = sample.bytes;
  std::fill(&with_hole[sample.ends[1]], &with_hole[sample.ends[2]], '\0');
  scratch.write(kForeign, with_hole);
  require_equal(drain(scratch.path(), 1000, 0).records, {sample.records[0], sample.records[1]});
  require_equal(spool::measure_backlog(scratch.path()).records, 4);
  require_equal(spool::measure_backlog(scratch.path()).oldest, 1003);

  scratch.write(kForeign, sample.bytes);
  const Drained rest = drain(scratch.path(), 1000, 0);
  require_equal(rest.records, {sample.records.begin() + 2, sample.records.end()});
  require_equal(rest.lost, 0);
  require_equal(spool::list_segments(scratch.path()), {kForeign});

  scratch.write(kForeign, sample.bytes + sample.seal);
  require_equal(drain(scratch.path(), 1000, 0).records, {});
  require_equal(list_directory(scratch.path()), {});
}

Test(queue, what_was_not_committed_or_whose_position_is_damaged_comes_again) {
  const Sample sample(8);
  const Scratch scratch;
  scratch.write(kForeign, sample.bytes);
  spool::QueueReader reader(scratch.path(), nullptr);
  const size_t first = reader.take(100)->records.size();
  require_equal(reader.take(100)->records.size(), first);
  reader.commit(*reader.take(100));
  scratch.write(std::string(kForeign) + ".done", "garbage");
  require_equal(drain(scratch.path(), 1000).records, sample.records);
}

Test(queue, a_slower_reader_does_not_leave_a_false_backlog) {
  const Scratch scratch;
  scratch.write(kForeign, Sample(9).bytes);
  spool::QueueReader slow(scratch.path(), nullptr);
  spool::QueueReader fast(scratch.path(), nullptr);
  const spool::Batch early = *slow.take(100);
  fast.commit(*fast.take(10000));
  slow.commit(early);
  require_equal(spool::measure_backlog(scratch.path()).records, 0);
  // As if the two had saved at the same moment.
  spool::save_position(scratch.path(kForeign), early.end);
  require(!fast.take(10000), "it took delivered records again");
  require_equal(spool::measure_backlog(scratch.path()).records, 0);
}

Test(queue, segments_rotate_and_a_removed_one_is_replaced) {
  const Scratch scratch;
  const std::string queue = scratch.path("queue");
  spool::QueueWriter writer(queue, 100);
  Strings sent;
  for (int i = 0; i < 30; ++i) {
    if (i == 10) {
      output_of("rm -r " + queue);
      sent.clear();
    }
    writer.maintain(true);
    writer.append(sent.emplace_back(std::to_string(i)), 1);
  }
  require(spool::list_segments(queue).size() > 3, "it did not rotate");
  require_equal(drain(queue, 1000, 0).records, sent);
  require_equal(spool::list_segments(queue).size(), 1);
}

Test(queue, format_1_stays_readable) {
  const Scratch scratch;
  // The checksums are gzip's, of the bytes that follow them.
  scratch.write(kForeign,
                "\x1e"
                "bd9f27ac 0 1772323200 {\"jobid\":1}\n\x1e"
                "98267ec7 1 1772323260 \n");
  require_equal(drain(scratch.path(), 1000, 0).records, {"{\"jobid\":1}"});
  require_equal(list_directory(scratch.path()), {});
}

Test(lease, a_segment_is_removed_after_ten_minutes_untouched_and_no_sooner) {
  const Sample sample(10);
  const Scratch scratch;
  FakeEnvironment environment;
  spool::QueueReader reader(scratch.path(), nullptr, environment);
  const auto is_there_after = [&](Time seconds) {
    environment.pass(seconds);
    take_all(reader);
    return !spool::list_segments(scratch.path()).empty();
  };
  const File segment(scratch.write(kForeign, sample.bytes), O_WRONLY);
  // The other host's clock is a day behind, which must not matter.
  const timespec yesterday[] = {{now() - kDay, 0}, {now() - kDay, 0}};
  futimens(segment.descriptor(), yesterday);
  require(is_there_after(0) && is_there_after(599), "it was removed early");
  environment.touch(segment);
  require(is_there_after(1) && is_there_after(599), "the touch did not count");
  require(!is_there_after(1), "it was never removed");
}

Test(lease, an_idle_writer_that_is_maintained_keeps_its_segment) {
  const Scratch scratch;
  FakeEnvironment environment;
  spool::QueueWriter writer(scratch.path("queue"), 1 << 20, environment);
  spool::QueueReader reader(scratch.path("queue"), nullptr, environment);
  writer.maintain(true);
  const Strings segment = spool::list_segments(scratch.path("queue"));
  for (Time waited = 0; waited < kHour; waited += 10) {
    environment.pass(10);
    writer.maintain(true);
    take_all(reader);
    require_equal(spool::list_segments(scratch.path("queue")), segment);
  }
}

Test(lease, a_writer_that_was_stopped_for_any_time_loses_no_record) {
  // As a suspended virtual machine is. It wakes up in the hook, or in its keeper.
  for (const bool maintains_first : {false, true}) {
    for (const Time stopped : {1, 119, 120, 599, 600, 86400}) {
      const Scratch scratch;
      FakeEnvironment environment;
      spool::QueueWriter writer(scratch.path("queue"), 1 << 20, environment);
      spool::QueueReader reader(scratch.path("queue"), nullptr, environment);
      writer.append("before", 1);
      require_equal(take_all(reader), {"before"});
      const std::string first = spool::list_segments(scratch.path("queue")).at(0);
      // As over NFS, where the writer need not see that its file is gone.
      require_equal(link(scratch.path("queue/" + first).c_str(), scratch.path("kept").c_str()), 0);
      environment.pass(stopped);
      take_all(reader);
      if (maintains_first) writer.maintain(true);
      writer.append("after", 2);
      require(contains(take_all(reader), "after"), fmt::format("lost after {} s", stopped));
    }
  }
}

Test(queue, a_flush_owns_up_to_what_an_earlier_one_failed_to_save) {
  const Scratch scratch;
  FakeEnvironment environment;
  spool::QueueWriter writer(scratch.path("queue"), 1 << 20, environment);
  writer.append("one", 1);
  environment.before_sync = [] { fail("the disk failed"); };
  require_error([&] { writer.maintain(true); }, "the disk failed");
  environment.before_sync = [] {};
  require_error([&] { writer.flush(); }, "could not be flushed");

  writer.append("two", 2);
  environment.pass(spool::kLease);
  writer.append("in a new segment", 3);
  require_error([&] { writer.flush(); }, "could not be flushed");
  writer.flush();
}

}  // namespace gpuidx::test
