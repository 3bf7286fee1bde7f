#include "spool/spool.h"

#include <fcntl.h>

#include "base/error.h"
#include "spool/segment.h"

namespace gpuidx::spool {
namespace {

constexpr const char* kStatusFile = "/mark.json";

// A job can reach the hook a little after the end time that Slurm gives it.
constexpr Time kHookDelay = 2;

}  // namespace

std::optional<DeliveryStatus> Spool::load_status() const {
  try {
    return delivery_status_from_json(json::parse(read_file(directory_ + kStatusFile).value_or("")));
  } catch (const Error&) {
    return std::nullopt;
  }
}

void Spool::save_status(const DeliveryStatus& mark) const {
  make_directories(directory_);
  replace_file(directory_ + kStatusFile, to_record(mark).json + "\n");
  File(directory_ + kStatusFile, O_WRONLY).sync();
}

void Spool::measure(DeliveryStatus& mark) const {
  const Time started = now();
  // In the order in which records move, so that none is missed on its way.
  const Backlog fresh = measure_backlog(new_queue());
  const Backlog put_off = measure_backlog(retry_queue());
  mark.gpu_backlog = measure_backlog(gpu_queue()).records;
  mark.backlog = fresh.records + put_off.records;
  mark.oldest_waiting = fresh.oldest;
  if (fresh.records == 0 || (put_off.records > 0 && put_off.oldest < fresh.oldest)) {
    mark.oldest_waiting = put_off.oldest;
  }
  mark.delivered_through = (mark.backlog > 0 ? mark.oldest_waiting : started) - kHookDelay;

  mark.set_aside = static_cast<int64_t>(set_aside().count());
  const Losses::Total lost = lost_records().total();
  mark.dropped = lost.records;
  mark.last_dropped = lost.latest;
  mark.gpu_dropped = lost_gpu_documents().total().records;
}

}  // namespace gpuidx::spool
