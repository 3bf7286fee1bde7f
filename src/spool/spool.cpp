#include "spool/spool.h"

#include "base/error.h"
#include "spool/segment.h"

namespace gpuidx::spool {
namespace {

// A job can reach the hook a little after the end time that Slurm gives it.
constexpr Time kHookDelay = 2;

}  // namespace

std::optional<DeliveryStatus> Spool::load_status() const {
  try {
    return delivery_status_from_json(json::parse(read_file(status_file()).value_or("")));
  } catch (const Error&) {
    return std::nullopt;
  }
}

void Spool::save_status(const DeliveryStatus& status) const {
  environment_->replace_durably(status_file(), to_record(status).json + "\n");
}

void Spool::measure(DeliveryStatus& status) const {
  const Strings retry_segments = list_segments(retry_queue());
  // In the order in which records move, so that none is missed on its way.
  const Backlog fresh = measure_backlog(new_queue());
  const Backlog waiting = measure_backlog(retry_queue(), fresh);
  status.gpu_backlog = measure_backlog(gpu_queue()).records;
  status.backlog = waiting.records;
  status.oldest_waiting = waiting.oldest;

  // Retried records go round, out of order and from segment to segment, and damaged ones have no
  // time. Either may be older than the oldest that was found, but not than the last measuring's.
  const bool is_sure = waiting.records == fresh.records && !waiting.has_damage &&
                       retry_segments == list_segments(retry_queue());
  const Time reached =
      (waiting.records > 0 ? std::min(waiting.oldest, status.seen) : status.seen) - kHookDelay;
  status.delivered_through = is_sure ? reached : std::min(reached, status.delivered_through);

  status.set_aside = static_cast<int64_t>(set_aside().count());
  const Losses::Total lost = lost_records().total();
  status.dropped = lost.records;
  status.last_dropped = lost.latest;
  status.gpu_dropped = lost_gpu_documents().total().records;
}

}  // namespace gpuidx::spool
