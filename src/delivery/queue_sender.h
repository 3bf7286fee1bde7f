#pragma once

#include <chrono>
#include <random>

#include "delivery/owner_names.h"
#include "spool/queue_reader.h"
#include "spool/spool_writer.h"
#include "store/writer.h"

namespace gpuidx {

// Reads a spooled line into the record to store, adding names and derived fields. Throws Error.
Record finish_record(std::string_view line, OwnerNames& names);

// Drains one queue into the store, a batch at a time, and waits longer after each failure.
class QueueSender {
 public:
  enum class Queue { kNew, kRetry, kGpus };

  struct Context {
    spool::SpoolWriter& spool_writer;
    std::function<Writer&()> writer;  // throws if the configuration is wrong
    bool wants_gpu_documents;
    Logger log;
    FaultLog& store_failing;
    FaultLog& store_refusing;
    FaultLog& names_failing;
    std::function<void()> on_stored = [] {};  // before the records leave the queue
  };

  QueueSender(Queue queue, Context context);

  // Delivers one batch if one is due. True if there may be more to do at once.
  bool step();

 private:
  bool deliver(const spool::Batch& batch);
  void queue_gpu_documents(const Writer& writer, Record& record, Time time);
  void retry_later(const spool::Spooled& spooled, FaultLog& fault, const std::string& reason);
  void set_aside(const spool::Spooled& spooled, const std::string& record,
                 const std::string& reason);
  void report_damage(const std::string& place, uint64_t records) const;
  void back_off(std::chrono::milliseconds longest);

  const Queue queue_;
  const bool sends_gpus_ = queue_ == Queue::kGpus;
  const Context context_;
  spool::SpoolWriter& spool_writer_ = context_.spool_writer;
  const spool::Environment& environment_ = spool_writer_.spool.environment();
  spool::QueueWriter& source_;
  spool::QueueWriter& retry_queue_;
  spool::QueueReader reader_;
  OwnerNames names_;
  std::minstd_rand jitter_{std::random_device()()};
  std::chrono::milliseconds pause_{0};
  spool::Environment::Instant not_before_;
  spool::Environment::Instant next_look_;
  uint64_t appended_when_empty_ = 0;
  std::vector<const spool::Spooled*> to_retry_;  // of the batch at hand
  std::optional<size_t> set_aside_count_;        // counted once in a batch that needs it
  FaultLog setting_aside_{context_.log, "a record was set aside, see gpuidx status --set-aside",
                          ""};
};

}  // namespace gpuidx
