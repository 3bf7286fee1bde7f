#pragma once

#include <atomic>
#include <mutex>

#include "delivery/delivery.h"
#include "spool/queue_writer.h"
#include "spool/spool.h"

namespace gpuidx::spool {

// This process's way into the spool's queues. It keeps the spool within its bound and off the
// file system's margin, and counts what that costs.
class SpoolWriter {
 public:
  SpoolWriter(const DeliveryOptions& options, const Logger& log);

  // Neither throws for want of room or for a failed write: the record is counted as lost.
  void add_record(std::string_view payload);
  void add_gpu_work(std::string_view payload, Time time);

  void count_lost(const std::string& cause);

  // Whether add_record would find room.
  bool has_room_for(size_t bytes) const { return record_room_ >= static_cast<int64_t>(bytes); }

  // Call a few times a second: it flushes, measures the room left and writes down losses.
  void maintain();

  // Moving a record on frees as much as it takes, so these are open to the sender.
  QueueWriter new_queue;
  QueueWriter retry_queue;
  QueueWriter gpu_queue;

 private:
  void keep_new_queue_open();
  void measure_room();
  void write_down_losses();

  const Spool spool_;
  const uint64_t bound_;
  const std::optional<uint64_t> keep_free_;
  const bool wants_gpu_work_;
  const std::string name_ = unique_name();
  FaultLog losing_records_;
  FaultLog losing_gpu_work_;
  FaultLog unwritable_;
  std::atomic<int64_t> record_room_{0};
  std::atomic<int64_t> gpu_room_{0};
  std::atomic<bool> disk_is_the_limit_{false};
  std::atomic<uint64_t> lost_records_{0};
  std::atomic<uint64_t> lost_gpu_work_{0};
  Time measured_ = 0;
  uint64_t appended_when_measured_ = 0;
};

}  // namespace gpuidx::spool
