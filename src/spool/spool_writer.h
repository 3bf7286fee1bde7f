#pragma once

#include <atomic>

#include "base/fault_log.h"
#include "base/file.h"
#include "spool/queue_writer.h"
#include "spool/spool.h"

namespace gpuidx::spool {

// This process's way into the spool's queues. It keeps the spool within its bound and off the
// file system's margin, and counts what that costs.
class SpoolWriter {
 public:
  SpoolWriter(Spool target, uint64_t bound, std::optional<uint64_t> keep_free, const Logger& log);

  // Neither throws for want of room or for a failed write: the record is counted as lost.
  void add_record(std::string_view payload);
  void add_gpu_work(std::string_view payload, Time time);

  void count_lost(const std::string& cause) { records_.count_lost(cause); }

  // Whether add_record would find room.
  bool has_room_for(size_t bytes) const { return records_.room >= static_cast<int64_t>(bytes); }

  // Lost records that the spool's own count still lacks, and whether that is for want of a disk.
  uint64_t uncounted_losses() const { return records_.lost; }
  bool is_unwritable() const { return unwritable_.state().stands; }

  // As last measured, for the thread that calls maintain().
  DiskRoom room_on_disk() const { return room_on_disk_; }

  // Call a few times a second: it flushes, measures the room left and writes down losses.
  void maintain();

  const Spool spool;

  // Moving a record on frees as much as it takes, so these are open to the sender.
  QueueWriter new_queue;
  QueueWriter retry_queue;
  QueueWriter gpu_queue;

 private:
  // What job records, or GPU documents, may still take of the spool.
  struct Allowance {
    FaultLog losing;
    std::atomic<int64_t> room{0};
    std::atomic<uint64_t> lost{0};  // and not yet written down

    bool claim(std::string_view payload);
    void count_lost(const std::string& cause);
  };

  void keep_new_queue_open();
  void measure_room();
  void write_down(Allowance& allowance, const Losses& losses) const;

  const uint64_t bound_;
  const std::optional<uint64_t> keep_free_;
  const std::string name_ = unique_name();
  Allowance records_;
  Allowance gpu_work_;
  FaultLog unwritable_;
  std::atomic<bool> disk_is_the_limit_{false};
  DiskRoom room_on_disk_;
  Time measured_ = 0;
  uint64_t appended_when_measured_ = 0;
};

}  // namespace gpuidx::spool
