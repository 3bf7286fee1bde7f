#include "spool/spool_writer.h"

#include "base/error.h"

namespace gpuidx::spool {
namespace {

constexpr uint64_t kMaxSegmentBytes = uint64_t{8} << 20;
constexpr Time kIdleMeasurePeriod = 10;

// Small enough that delivered records in open segments never take up the bound.
uint64_t segment_bytes(const DeliveryOptions& options) {
  return std::min(kMaxSegmentBytes, options.spool_max / 16);
}

// GPU documents can be rebuilt, so they never get more than a quarter.
int64_t gpu_part(uint64_t bytes) { return static_cast<int64_t>(bytes / 4); }
int64_t record_part(uint64_t bytes) { return static_cast<int64_t>(bytes) - gpu_part(bytes); }

bool claim(std::atomic<int64_t>& room, std::string_view payload) {
  const auto bytes = static_cast<int64_t>(payload.size() + kMaxFraming);
  if (room < bytes) return false;
  room -= bytes;
  return true;
}

}  // namespace

SpoolWriter::SpoolWriter(const DeliveryOptions& options, const Logger& log)
    : new_queue(Spool(options.spool).new_queue(), segment_bytes(options)),
      retry_queue(Spool(options.spool).retry_queue(), segment_bytes(options)),
      gpu_queue(Spool(options.spool).gpu_queue(), segment_bytes(options)),
      spool_(options.spool),
      bound_(options.spool_max),
      keep_free_(options.store.keep_free),
      wants_gpu_work_(!options.job_index_only),
      losing_records_(log, "records are being lost", "records are spooled again"),
      losing_gpu_work_(log, "GPU documents are being left out until gpuidx setup --rebuild",
                       "GPU documents are spooled again"),
      unwritable_(log, "the spool cannot be kept", "the spool is kept again") {
  maintain();
}

void SpoolWriter::add_record(std::string_view payload) {
  try {
    if (!claim(record_room_, payload)) {
      if (!disk_is_the_limit_) fail("the spool is at its bound (spool_max)");
      fail("the file system of {} is down to its margin (keep_free)", spool_.directory());
    }
    new_queue.append(payload, now());
  } catch (const std::exception& error) {
    count_lost(error.what());
  }
}

void SpoolWriter::count_lost(const std::string& cause) {
  ++lost_records_;
  losing_records_.raise(cause);
}

void SpoolWriter::add_gpu_work(std::string_view payload, Time time) {
  if (!wants_gpu_work_) return;
  try {
    if (!claim(gpu_room_, payload)) fail("their part of the spool is full");
    gpu_queue.append(payload, time);
  } catch (const Error& error) {
    ++lost_gpu_work_;
    losing_gpu_work_.raise(error.what());
  }
}

void SpoolWriter::keep_new_queue_open() {
  // The spool is private, but its parent also holds the default history, which users read.
  if (measured_ == 0)
    make_directories(spool_.directory().substr(0, spool_.directory().rfind('/')), 0755);
  new_queue.maintain(true);
}

void SpoolWriter::maintain() {
  // Each step is tried whatever became of the others: on a full disk, some are the way out.
  const std::function<void()> steps[] = {
      [this] { keep_new_queue_open(); }, [this] { retry_queue.maintain(false); },
      [this] { gpu_queue.maintain(false); }, [this] { measure_room(); },
      [this] { write_down_losses(); }};
  std::string first_error;
  for (const auto& step : steps) {
    try {
      step();
    } catch (const Error& error) {
      if (first_error.empty()) first_error = error.what();
    }
  }
  first_error.empty() ? unwritable_.clear() : unwritable_.raise(first_error);
}

void SpoolWriter::measure_room() {
  const uint64_t appended = new_queue.appended() + gpu_queue.appended();
  const bool is_busy = appended != appended_when_measured_ || !has_room_for(kMaxSegmentBytes);
  if (std::abs(now() - measured_) < (is_busy ? 1 : kIdleMeasurePeriod)) return;
  appended_when_measured_ = appended;
  measured_ = now();

  // Applied as corrections, so that what is claimed during the measuring stays claimed.
  const int64_t record_room_before = record_room_;
  const int64_t gpu_room_before = gpu_room_;
  const uint64_t disk = room_above_margin(spool_.directory(), keep_free_);
  const auto used =
      static_cast<int64_t>(bytes_in(spool_.new_queue()) + bytes_in(spool_.retry_queue()) +
                           bytes_in(spool_.set_aside().directory()));
  const auto used_for_gpus = static_cast<int64_t>(bytes_in(spool_.gpu_queue()));
  disk_is_the_limit_ = record_part(disk) < record_part(bound_) - used;
  record_room_ += std::min(record_part(disk), record_part(bound_) - used) - record_room_before;
  gpu_room_ += std::min(gpu_part(disk), gpu_part(bound_) - used_for_gpus) - gpu_room_before;

  // Well clear of the limit, or a spool that hovers at it would fill the log.
  const auto is_clear = [&](const FaultLog& fault, int64_t room) {
    return room > static_cast<int64_t>(std::min(bound_, kMaxSegmentBytes) / 16) &&
           now() - fault.state().time > kIdleMeasurePeriod;
  };
  if (is_clear(losing_records_, record_room_)) losing_records_.clear();
  if (is_clear(losing_gpu_work_, gpu_room_)) losing_gpu_work_.clear();
}

void SpoolWriter::write_down_losses() {
  const auto write_down = [this](std::atomic<uint64_t>& pending, const Losses& losses) {
    const uint64_t records = pending;
    if (records > 0) losses.add(name_, records);
    pending -= records;
  };
  write_down(lost_records_, spool_.lost_records());
  write_down(lost_gpu_work_, spool_.lost_gpu_documents());
}

}  // namespace gpuidx::spool
