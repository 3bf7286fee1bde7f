#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "spool/segment.h"

namespace gpuidx::spool {

// Appends to a queue, which is a directory of segments, in segments of its own. Safe to share
// between threads; only append() and the opening of a segment do I/O under its lock.
class QueueWriter {
 public:
  QueueWriter(std::string queue, uint64_t segment_bytes,
              const Environment& environment = Environment::real());

  // Seals the open segment.
  ~QueueWriter();

  // One write(2), unless no segment is open. On an Error, no part of the frame is left behind.
  void append(std::string_view payload, Time time);

  // Makes what was appended survive a power cut. Throws Error if any of it, since the last call,
  // may not.
  void flush();

  // Call a few times a second. Flushes, renews the lease and moves on from a segment that is large
  // or old. With `stay_open`, it opens the next one, so that append() does not have to.
  void maintain(bool stay_open);

  // For the thread that calls maintain().
  void set_segment_bytes(uint64_t bytes) { segment_bytes_ = bytes; }

  const std::string& directory() const { return queue_; }

  // Changes with every append, which lets a reader in this process notice one without I/O.
  uint64_t appended() const { return appended_; }

 private:
  struct OpenSegment;

  std::shared_ptr<OpenSegment> new_segment() const;
  std::shared_ptr<OpenSegment> current_segment();
  void flush_segment(OpenSegment& segment);
  void replace_segment(std::shared_ptr<OpenSegment> next);

  const std::string queue_;
  uint64_t segment_bytes_;
  const Environment& environment_;
  std::atomic<uint64_t> appended_{0};
  std::atomic<bool> has_unflushed_{false};  // records that no later flush can save
  std::mutex append_mutex_;
  std::mutex flush_mutex_;  // taken first
  std::shared_ptr<OpenSegment> open_;
};

}  // namespace gpuidx::spool
