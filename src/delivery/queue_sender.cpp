#include "delivery/queue_sender.h"

#include "base/error.h"
#include "record/run_json.h"

namespace gpuidx {
namespace {

using namespace std::chrono_literals;
using spool::Batch;
using spool::Spooled;

// With the derived fields added, a batch of this size still goes in one request.
constexpr size_t kBatchBytes = 640000;

// For other processes' segments. Our own appends are noticed at once.
constexpr auto kListingPeriod = 2s;

constexpr auto kFirstPause = 250ms;
constexpr auto kLongestPause = 8s;

// Each attempt at refused records writes them to the spool again.
constexpr auto kLongestPauseWhenRefused = 30s;

}  // namespace

Record finish_record(std::string_view line, OwnerNames& names) {
  const json::Document value = json::parse(line);
  if (json::find(value, "kind") != nullptr) return record_from_json(value);
  Run run = run_from_json(value);
  names.complete(run);
  return to_record(std::move(run));
}

QueueSender::QueueSender(Queue queue, Context context)
    : queue_(queue),
      context_(std::move(context)),
      source_(queue == Queue::kNew     ? spool_writer_.new_queue
              : queue == Queue::kRetry ? spool_writer_.retry_queue
                                       : spool_writer_.gpu_queue),
      retry_queue_(queue == Queue::kGpus ? spool_writer_.gpu_queue : spool_writer_.retry_queue),
      reader_(
          source_.directory(),
          [this](const std::string& place, uint64_t lost) { report_damage(place, lost); },
          environment_) {}

bool QueueSender::step() {
  const bool may_have_more =
      environment_.steady_now() >= next_look_ || source_.appended() != appended_when_empty_;
  if (!may_have_more || environment_.steady_now() < not_before_) return false;
  try {
    context_.writer();
    const uint64_t appended = source_.appended();
    const std::optional<Batch> batch = reader_.take(kBatchBytes);
    if (!batch) {
      appended_when_empty_ = appended;
      next_look_ = environment_.steady_now() + kListingPeriod;
      if (queue_ != Queue::kNew) context_.store_refusing.clear();
      if (queue_ == Queue::kRetry) context_.names_failing.clear();
      if (queue_ != Queue::kRetry && pause_ > 0ms) context_.store_failing.clear();
      pause_ = 0ms;
      return false;
    }
    next_look_ = {};
    const bool any_got_through = deliver(*batch);
    if (any_got_through) context_.on_stored();
    reader_.commit(*batch);
    if (any_got_through) {
      pause_ = 0ms;
      return true;
    }
    // The next new records may fare better, and must not wait long to find out.
    back_off(queue_ == Queue::kNew ? kFirstPause : kLongestPauseWhenRefused);
  } catch (const std::exception& error) {
    context_.store_failing.raise(error.what());
    back_off(kLongestPause);
  }
  return false;
}

bool QueueSender::deliver(const Batch& batch) {
  set_aside_count_.reset();
  to_retry_.clear();
  std::vector<Record> records;
  std::vector<const Spooled*> origins;
  for (const Spooled& spooled : batch.records) {
    try {
      records.push_back(finish_record(spooled.payload, names_));
      origins.push_back(&spooled);
    } catch (const NameLookupFailed& error) {
      retry_later(spooled, context_.names_failing, error.what());
    } catch (const Error& error) {
      set_aside(spooled, spooled.payload, error.what());
    }
  }

  Writer& writer = context_.writer();
  const std::vector<Receipt> receipts =
      sends_gpus_ ? writer.write_gpu_documents(records) : writer.write(records);
  // A directory puts records off only when it is full. Moving them on would fill the spool too.
  const auto is_put_off = [](const Receipt& each) { return each.verdict == Receipt::kRetry; };
  if (writer.is_directory() && !receipts.empty() &&
      std::all_of(receipts.begin(), receipts.end(), is_put_off)) {
    throw Error(receipts[0].reason);
  }
  if (!sends_gpus_ && !records.empty()) context_.store_failing.clear();

  bool any_got_through = false;
  for (size_t i = 0; i < records.size(); ++i) {
    const Receipt& receipt = receipts.at(i);
    if (receipt.verdict == Receipt::kRetry) {
      retry_later(*origins[i], context_.store_refusing, receipt.reason);
    } else if (receipt.verdict == Receipt::kRejected) {
      set_aside(*origins[i], records[i].json,
                (sends_gpus_ ? "GPU documents: " : "") + receipt.reason);
    } else {
      any_got_through = true;
      if (!sends_gpus_ && !receipt.is_outranked)
        queue_gpu_documents(writer, records[i], origins[i]->time);
    }
  }
  // Only now, or each failure of the whole store would leave another copy.
  for (const Spooled* each : to_retry_) retry_queue_.append(each->payload, each->time);
  // What moved to another queue must be on disk there before it leaves this one.
  retry_queue_.flush();
  spool_writer_.gpu_queue.flush();
  return any_got_through;
}

void QueueSender::queue_gpu_documents(const Writer& writer, Record& record, Time time) {
  if (!context_.wants_gpu_documents || !needs_gpu_documents(writer, record)) return;
  record.run->carried.clear();  // GPU documents have none of these
  spool_writer_.add_gpu_work(run_facts_json(*record.run), time);
}

void QueueSender::retry_later(const Spooled& spooled, FaultLog& fault, const std::string& reason) {
  to_retry_.push_back(&spooled);
  fault.raise(reason);
}

void QueueSender::set_aside(const Spooled& spooled, const std::string& record,
                            const std::string& reason) {
  const spool::SetAside rejected = spool_writer_.spool.set_aside();
  if (!set_aside_count_) set_aside_count_ = rejected.count();
  if (*set_aside_count_ >= spool::SetAside::kMaxRecords)
    return retry_later(spooled, context_.store_refusing, reason);
  rejected.add(record, reason);
  ++*set_aside_count_;
  setting_aside_.raise(reason);
}

void QueueSender::report_damage(const std::string& place, uint64_t records) const {
  const spool::Losses losses =
      sends_gpus_ ? spool_writer_.spool.lost_gpu_documents() : spool_writer_.spool.lost_records();
  if (!losses.count_once(place, records)) return;
  context_.log(Severity::kError,
               fmt::format("{}{} record(s) lost to damaged bytes in {}/{}",
                           sends_gpus_ ? "the GPU documents of " : "", records, source_.directory(),
                           place.substr(0, place.rfind('-'))));
}

void QueueSender::back_off(std::chrono::milliseconds longest) {
  pause_ = std::min(longest, std::max<std::chrono::milliseconds>(kFirstPause, pause_ * 2));
  not_before_ = environment_.steady_now() + pause_ / 2 + pause_ * (jitter_() % 51) / 100;
}

}  // namespace gpuidx
