// The senders, a step at a time, with a store that does as it is told.

#include "delivery/queue_sender.h"

#include <random>
#include <set>

#include "base/error.h"
#include "record/run_json.h"
#include "support/check.h"
#include "support/delivered.h"
#include "support/runs.h"
#include "unit/spool/fake_environment.h"

namespace gpuidx::test {
namespace {

using JobIds = std::set<uint32_t>;

class ScriptedStore : public Writer {
 public:
  std::function<Receipt::Verdict()> next_verdict = [] { return Receipt::kStored; };
  std::map<uint32_t, Run> runs;
  std::map<uint32_t, Run> gpu_documents;

  std::vector<Receipt> write(const std::vector<Record>& records) override {
    return take(records, runs);
  }
  std::vector<Receipt> write_gpu_documents(const std::vector<Record>& records) override {
    return take(records, gpu_documents);
  }

 private:
  std::vector<Receipt> take(const std::vector<Record>& records,
                            std::map<uint32_t, Run>& stored) const {
    std::vector<Receipt> receipts;
    for (const Record& record : records) {
      receipts.push_back({next_verdict(), "as scripted"});
      if (receipts.back().verdict == Receipt::kStored)
        stored.emplace(record.run->jobid, *record.run);
    }
    return receipts;
  }
};

struct Senders {
  Scratch scratch;
  FakeEnvironment environment;
  LogLines log;
  spool::Spool spool{scratch.path("gpuidx/spool"), environment};
  spool::SpoolWriter writer{spool, 64 << 10, 0, log.logger()};
  ScriptedStore store;
  FaultLog fault{log.logger(), "records wait", "records flow"};
  QueueSender::Context context{
      writer, [this]() -> Writer& { return store; }, true, log.logger(), fault, fault, fault};
  QueueSender fresh{QueueSender::Queue::kNew, context};
  QueueSender retries{QueueSender::Queue::kRetry, context};
  QueueSender gpus{QueueSender::Queue::kGpus, context};

  void step_each(const std::function<void()>& after_step = [] {}) {
    environment.pass(30);  // the longest pause
    for (QueueSender* sender : {&fresh, &retries, &gpus}) {
      sender->step();
      after_step();
    }
  }
};

uint32_t job_in(const std::string& line) {
  return json::uint32(json::parse(line), "jobid").value();
}

void add_waiting_jobs(const std::string& queue, JobIds& jobs) {
  spool::QueueReader reader(queue,
                            [](const std::string&, uint64_t) { fail("the queue is damaged"); });
  while (const auto batch = reader.take(1 << 20)) {
    for (const spool::Spooled& record : batch->records) jobs.insert(job_in(record.payload));
    reader.commit(*batch);
  }
}

}  // namespace

Test(power_cut, a_record_leaves_a_queue_only_once_it_is_durable_in_the_next_place) {
  JobIds flushed;
  JobIds lost;
  Senders senders;
  const auto cut_power = [&] {
    const Scratch scratch;
    const spool::Spool left(scratch.path("spool"));
    senders.environment.copy_after_power_cut(senders.spool.directory(), left.directory());
    JobIds to_come;
    add_waiting_jobs(left.new_queue(), to_come);
    add_waiting_jobs(left.retry_queue(), to_come);
    for (const spool::Rejection& each : left.set_aside().list())
      to_come.insert(job_in(each.record));
    JobIds gpus_to_come = to_come;
    add_waiting_jobs(left.gpu_queue(), gpus_to_come);
    for (const uint32_t job : flushed) {
      if (senders.store.runs.count(job) + to_come.count(job) == 0) lost.insert(job);
      if (senders.store.gpu_documents.count(job) + gpus_to_come.count(job) == 0) lost.insert(job);
    }
  };
  std::mt19937 random(11);
  senders.store.next_verdict = [&] {
    constexpr Receipt::Verdict kVerdicts[] = {Receipt::kStored, Receipt::kStored, Receipt::kRetry,
                                              Receipt::kRetry, Receipt::kRejected};
    return kVerdicts[random() % 5];
  };
  senders.environment.before_sync = cut_power;
  for (uint32_t job = 1; job <= 16; ++job) {
    senders.writer.add_record(run_facts_json(make_run(job, 10, 20, "n1:0")));
    senders.writer.maintain();
    flushed.insert(job);
    senders.step_each(cut_power);
  }
  senders.environment.before_sync = [] {};
  require_equal(lost, {});
  require(!senders.store.gpu_documents.empty() && senders.spool.set_aside().count() > 0 &&
              senders.writer.retry_queue.appended() > 0,
          "some way out of a queue was never taken");
}

Test(power_cut, a_loss_is_counted_for_good_before_the_damaged_segment_goes) {
  Senders senders;
  senders.scratch.write("gpuidx/spool/new/1-2-3-4.spool1",
                        "\x1e"
                        "0000 the start of a reco");
  senders.step_each();
  senders.environment.pass(spool::kAbandoned);
  senders.step_each();
  require(!read_file(senders.spool.new_queue() + "/1-2-3-4.spool1"), "the segment is still there");
  const spool::Spool left(senders.scratch.path("left"));
  senders.environment.copy_after_power_cut(senders.spool.directory(), left.directory());
  require_equal(left.lost_records().total().records, 1);
}

Test(vouching, stops_short_of_a_retried_record_that_now_waits_behind_a_later_one) {
  Senders senders;
  const Time first = now() - 100;
  DeliveryStatus status;
  status.seen = now();
  senders.writer.new_queue.append("first", first);
  senders.spool.measure(status);
  spool::QueueReader reader(senders.spool.new_queue(), nullptr);
  senders.writer.retry_queue.append("later", first + 50);
  senders.writer.retry_queue.append("first", first);
  reader.commit(*reader.take(1000));
  senders.spool.measure(status);
  require(status.delivered_through <= first, "it vouched for a record that waits");
}

Test(vouching, stops_short_of_damage_until_that_is_counted) {
  Senders senders;
  DeliveryStatus status;
  const Time before = status.delivered_through = now() - 100;
  status.seen = now();
  senders.scratch.write("gpuidx/spool/new/1-2-3-4.spool1",
                        "\x1e"
                        "0000 the start of a reco");
  senders.step_each();
  senders.spool.measure(status);
  require_equal(status.dropped, 0);
  require_equal(status.delivered_through, before);
  senders.environment.pass(spool::kAbandoned);
  senders.step_each();
  senders.spool.measure(status);
  require_equal(status.dropped, 1);
  require(status.delivered_through > before, "it never moved on");
}

// As gpuidx status does, on a controller that no longer loads the plugin.
Test(vouching, stops_where_the_sender_was_last_seen) {
  const Senders senders;
  DeliveryStatus status;
  status.seen = now() - kHour;
  senders.spool.measure(status);
  require(status.delivered_through <= status.seen, "it vouched for time without a sender");
}

}  // namespace gpuidx::test
