#include "spool/spool.h"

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

void Spool::save_status(const DeliveryStatus& status) const {
  environment_->replace_durably(directory_ + kStatusFile, to_record(status).json + "\n");
}

void Spool::measure(DeliveryStatus& status) const {
  const Time started = now();
  // In the order in which records move, so that none is missed on its way.
  const Backlog waiting = measure_backlog(retry_queue(), measure_backlog(new_queue()));
  status.gpu_backlog = measure_backlog(gpu_queue()).records;
  status.backlog = waiting.records;
  status.oldest_waiting = waiting.oldest;
  status.delivered_through = (status.backlog > 0 ? status.oldest_waiting : started) - kHookDelay;

  status.set_aside = static_cast<int64_t>(set_aside().count());
  const Losses::Total lost = lost_records().total();
  status.dropped = lost.records;
  status.last_dropped = lost.latest;
  status.gpu_dropped = lost_gpu_documents().total().records;
}

}  // namespace gpuidx::spool
