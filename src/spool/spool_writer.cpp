#include "spool/spool_writer.h"

#include "base/error.h"

namespace gpuidx::spool {
namespace {

constexpr uint64_t kMaxSegmentBytes = uint64_t{8} << 20;
constexpr Time kIdleMeasurePeriod = 10;

// Small enough that delivered records in open segments never take up the bound.
uint64_t segment_bytes(uint64_t bound) { return std::min(kMaxSegmentBytes, bound / 16); }

// GPU documents can be rebuilt, so they never get more than a quarter.
int64_t gpu_part(uint64_t bytes) { return static_cast<int64_t>(bytes / 4); }
int64_t record_part(uint64_t bytes) { return static_cast<int64_t>(bytes) - gpu_part(bytes); }

}  // namespace

[[gnu::hot]] bool SpoolWriter::Allowance::claim(std::string_view payload) {
  const auto bytes = static_cast<int64_t>(payload.size() + kMaxFraming);
  if (room < bytes) return false;
  room -= bytes;
  return true;
}

void SpoolWriter::Allowance::count_lost(const std::string& cause) {
  ++lost;
  losing.raise(cause);
}

SpoolWriter::SpoolWriter(Spool target, uint64_t bound, std::optional<uint64_t> keep_free,
                         const Logger& log)
    : spool(std::move(target)),
      new_queue(spool.new_queue(), segment_bytes(bound), spool.environment()),
      retry_queue(spool.retry_queue(), segment_bytes(bound), spool.environment()),
      gpu_queue(spool.gpu_queue(), segment_bytes(bound), spool.environment()),
      bound_(bound),
      keep_free_(keep_free),
      records_{{log, "records are being lost", "records are spooled again"}},
      gpu_work_{{log, "GPU documents are being left out until gpuidx setup --rebuild",
                 "GPU documents are spooled again"}},
      unwritable_(log, "the spool cannot be kept", "the spool is kept again") {
  maintain();
}

[[gnu::hot]] void SpoolWriter::add_record(std::string_view payload) {
  try {
    if (!records_.claim(payload)) {
      if (!disk_is_the_limit_) fail("the spool is at its bound (spool_max)");
      fail("the file system of {} is down to its margin (keep_free)", spool.directory());
    }
    new_queue.append(payload, spool.environment().now());
  } catch (const std::exception& error) {
    count_lost(error.what());
  }
}

void SpoolWriter::add_gpu_work(std::string_view payload, Time time) {
  try {
    if (!gpu_work_.claim(payload)) fail("their part of the spool is full");
    gpu_queue.append(payload, time);
  } catch (const Error& error) {
    gpu_work_.count_lost(error.what());
  }
}

void SpoolWriter::keep_new_queue_open() {
  // The spool is private, but its parent also holds the default history, which users read.
  if (measured_ == 0) make_directories(parent_of(spool.directory()), 0755);
  new_queue.maintain(true);
}

void SpoolWriter::maintain() {
  // Each step is tried whatever became of the others: on a full disk, some are the way out.
  const std::function<void()> steps[] = {
      [this] { keep_new_queue_open(); },
      [this] { retry_queue.maintain(false); },
      [this] { gpu_queue.maintain(false); },
      [this] { measure_room(); },
      [this] { write_down(records_, spool.lost_records()); },
      [this] { write_down(gpu_work_, spool.lost_gpu_documents()); }};
  std::string first_error;
  for (const auto& step : steps) {
    try {
      step();
    } catch (const Error& error) {
      if (first_error.empty()) first_error = error.what();
    }
  }
  if (!first_error.empty()) return unwritable_.raise(first_error);
  unwritable_.clear();
}

void SpoolWriter::measure_room() {
  const uint64_t appended = new_queue.appended() + gpu_queue.appended();
  const bool is_busy = appended != appended_when_measured_ || !has_room_for(kMaxSegmentBytes);
  if (std::abs(now() - measured_) < (is_busy ? 1 : kIdleMeasurePeriod)) return;
  appended_when_measured_ = appended;
  measured_ = now();

  // Applied as corrections, so that what is claimed during the measuring stays claimed.
  const int64_t record_room_before = records_.room;
  const int64_t gpu_room_before = gpu_work_.room;
  room_on_disk_ = disk_room(spool.directory(), keep_free_);
  const uint64_t disk = room_on_disk_.room;
  for (QueueWriter* queue : {&new_queue, &retry_queue, &gpu_queue}) {
    queue->set_segment_bytes(segment_bytes(spool_share(bound_, room_on_disk_)));
  }
  const auto used =
      static_cast<int64_t>(bytes_in(spool.new_queue()) + bytes_in(spool.retry_queue()) +
                           bytes_in(spool.set_aside().directory()));
  const auto used_for_gpus = static_cast<int64_t>(bytes_in(spool.gpu_queue()));
  disk_is_the_limit_ = record_part(disk) < record_part(bound_) - used;
  records_.room += std::min(record_part(disk), record_part(bound_) - used) - record_room_before;
  gpu_work_.room += std::min(gpu_part(disk), gpu_part(bound_) - used_for_gpus) - gpu_room_before;

  // Well clear of the limit, or a spool that hovers at it would fill the log.
  const auto clear = static_cast<int64_t>(std::min(bound_, kMaxSegmentBytes) / 16);
  for (Allowance* each : {&records_, &gpu_work_}) {
    const bool is_quiet = now() - each->losing.state().time > kIdleMeasurePeriod;
    if (each->room > clear && is_quiet) each->losing.clear();
  }
}

void SpoolWriter::write_down(Allowance& allowance, const Losses& losses) const {
  const uint64_t records = allowance.lost;
  if (records > 0) losses.add(name_, records);
  allowance.lost -= records;
}

}  // namespace gpuidx::spool
