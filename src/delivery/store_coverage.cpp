#include "delivery/store_coverage.h"

#include "base/error.h"

namespace gpuidx {

StoreCoverage::StoreCoverage(spool::Spool spool, const StoreOptions& store)
    : spool_(std::move(spool)), store_(fmt::format("{:016x}", stable_hash(store.shown()))) {
  try {
    if (const std::optional<std::string> text = read_file(spool_.destination_file())) {
      const json::Document note = json::parse(*text);
      last_ = {json::text(note, "store"), json::time(note, "since"), json::time(note, "published")};
      is_noted_ = last_.store == store_;
    } else if (const auto earlier = spool_.load_status(); earlier && earlier->version.empty()) {
      // Releases that state no version kept no note, and published as they delivered.
      last_.published = std::max<Time>(1, earlier->delivered_through);
      is_noted_ = save(last_);
    }
  } catch (const Error&) {
    last_ = {};  // some other store, for all that we know
  }
}

void StoreCoverage::note_delivery() {
  const std::lock_guard lock(mutex_);
  if (!is_noted_) is_noted_ = save({store_, last_.store == store_ ? 0 : started_});
}

// Whether the store that holds this status took all that was delivered so far.
bool StoreCoverage::has_followed(const DeliveryStatus& stored, const DeliveryStatus& status) const {
  const bool is_same = last_.store == store_;
  if (last_.published == 0) {
    return is_same && last_.since == 0 && stored.recording_since == status.recording_since;
  }
  // Two senders of one spool may overwrite each other's.
  return stored.seen + (is_same ? kStatusMaxAge : 0) >= last_.published;
}

void StoreCoverage::fit(DeliveryStatus& status, const std::optional<std::string>& stored_json) {
  std::optional<DeliveryStatus> stored;
  try {
    stored = delivery_status_from_json(json::parse(stored_json.value_or("")));
  } catch (const Error&) {
    // There is none, or it is about to be mended.
  }
  const std::lock_guard lock(mutex_);
  const Time arrived = published_ ? now() : started_;
  if (stored && has_followed(*stored, status)) {
    status.recording_since = std::max(status.recording_since, stored->recording_since);
    for (const Window& period : stored->not_recording) status.add_not_recording(period);
  } else if (stored) {
    // An earlier store, or an old copy of this one.
    status.recording_since = stored->recording_since;
    status.not_recording = stored->not_recording;
    status.add_not_recording({stored->delivered_through, arrived});
  } else if (last_.store != store_) {
    status.begin_at(arrived);
  } else if (stored_json && stored_json->empty() && last_.published != 0) {
    status.begin_at(now());  // it was emptied
  } else {
    status.begin_at(last_.since);
  }
}

void StoreCoverage::publish(DeliveryStatus status, Writer& writer) {
  apply_to(status);
  fit(status, writer.read_back(to_record(status)));
  const Receipt receipt = writer.write({to_record(status)}).at(0);
  if (receipt.verdict != Receipt::kStored) throw Error(receipt.reason);
  const std::lock_guard lock(mutex_);
  last_ = {store_, status.recording_since, status.seen};
  if (save(last_)) is_noted_ = true;
  published_ = std::move(status);
}

void StoreCoverage::apply_to(DeliveryStatus& status) {
  const std::lock_guard lock(mutex_);
  if (!published_) return;
  status.recording_since = published_->recording_since;
  status.not_recording = published_->not_recording;
}

bool StoreCoverage::save(const Destination& destination) const {
  json::Builder out;
  out.object().text("store", destination.store).time_if("since", destination.since);
  out.time_if("published", destination.published);
  try {
    spool_.environment().replace_durably(spool_.destination_file(), out.finish() + "\n");
    return true;
  } catch (const Error&) {
    return false;  // SpoolWriter reports a spool that cannot be written
  }
}

}  // namespace gpuidx
