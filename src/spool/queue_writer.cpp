#include "spool/queue_writer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "base/error.h"

namespace gpuidx::spool {
namespace {

constexpr Time kRenewAfter = kLease / 4;

// Delivered records, which may hold scripts, leave the disk with their segment.
constexpr Time kMaxSegmentAge = 10 * kMinute;

}  // namespace

struct QueueWriter::OpenSegment {
  const Environment& environment;
  File file;
  Time opened = environment.now();
  std::atomic<Time> renewed{opened};
  std::atomic<uint64_t> size{0};
  std::atomic<uint64_t> records{0};
  std::atomic<uint64_t> flushed_size{0};
  std::vector<char> buffer;

  OpenSegment(const std::string& path, const Environment& surroundings)
      : environment(surroundings), file(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND) {}

  bool is_leased() const { return std::abs(environment.now() - renewed) < kLease; }

  [[gnu::hot]] void write(std::string_view payload, Time time) {
    const std::string_view bytes = encode({records, time, payload}, buffer);
    try {
      file.write(bytes);
    } catch (const Error&) {
      // Should this fail too, readers skip the torn frame.
      [[maybe_unused]] const int ignored = ftruncate(file.descriptor(), static_cast<off_t>(size));
      throw;
    }
    size += bytes.size();
    ++records;
  }

  void flush() {
    const uint64_t written = size;
    if (written == flushed_size) return;
    environment.sync(file);
    if (flushed_size == 0) environment.sync_name(file.path());
    flushed_size = written;
  }

  // False if the segment can no longer be trusted to stay.
  bool renew() {
    struct stat status {};
    if (!is_leased() || fstat(file.descriptor(), &status) != 0 || status.st_nlink == 0)
      return false;
    if (std::abs(environment.now() - renewed) < kRenewAfter) return true;
    const Time asked = environment.now();
    if (!environment.touch(file) || !is_leased()) return false;
    renewed = asked;
    return true;
  }
};

QueueWriter::QueueWriter(std::string queue, uint64_t segment_bytes, const Environment& environment)
    : queue_(std::move(queue)), segment_bytes_(segment_bytes), environment_(environment) {}

QueueWriter::~QueueWriter() {
  try {
    replace_segment(nullptr);
  } catch (const std::exception&) {
    return;  // an unsealed segment is delivered all the same
  }
}

std::shared_ptr<QueueWriter::OpenSegment> QueueWriter::new_segment() const {
  make_directories(queue_);
  return std::make_shared<OpenSegment>(queue_ + "/" + new_segment_name(), environment_);
}

std::shared_ptr<QueueWriter::OpenSegment> QueueWriter::current_segment() {
  const std::lock_guard lock(append_mutex_);
  return open_;
}

[[gnu::hot]] void QueueWriter::append(std::string_view payload, Time time) {
  if (payload.empty() || payload.size() > kMaxPayload) {
    fail("a record of {} bytes cannot be spooled; the limit is {} MiB", payload.size(),
         kMaxPayload >> 20);
  }
  const std::lock_guard lock(append_mutex_);
  if (!open_) open_ = new_segment();
  const uint64_t size_before = open_->size;
  open_->write(payload, time);
  // Checked after the write, since the process may have been stopped just before it.
  if (!open_->is_leased()) {
    if (open_->flushed_size < size_before) has_unflushed_ = true;
    open_ = new_segment();
    open_->write(payload, time);
  }
  ++appended_;
}

void QueueWriter::flush_segment(OpenSegment& segment) {
  try {
    segment.flush();
  } catch (const Error&) {
    has_unflushed_ = true;  // the kernel reports a failed flush once, and may drop the data
    throw;
  }
}

void QueueWriter::flush() {
  const std::lock_guard flushing(flush_mutex_);
  if (const auto segment = current_segment()) flush_segment(*segment);
  if (has_unflushed_.exchange(false)) fail("some records in {} could not be flushed", queue_);
}

void QueueWriter::replace_segment(std::shared_ptr<OpenSegment> next) {
  const std::lock_guard flushing(flush_mutex_);
  std::unique_lock lock(append_mutex_);
  std::swap(open_, next);
  lock.unlock();
  if (!next) return;
  flush_segment(*next);
  next->write("", environment_.now());
}

void QueueWriter::maintain(bool stay_open) {
  const std::shared_ptr<OpenSegment> segment = current_segment();
  const bool is_spent =
      segment && (!segment->renew() || segment->size >= segment_bytes_ ||
                  (segment->size > 0 && environment_.now() - segment->opened > kMaxSegmentAge));
  if (is_spent || (!segment && stay_open)) {
    std::shared_ptr<OpenSegment> next;
    try {
      if (stay_open) next = new_segment();
    } catch (const Error&) {
      replace_segment(nullptr);  // on a full disk, sealing is what frees the space
      throw;
    }
    replace_segment(std::move(next));
  }
  const std::lock_guard flushing(flush_mutex_);
  if (const auto current = current_segment()) flush_segment(*current);
}

}  // namespace gpuidx::spool
