#pragma once

#include <mutex>
#include <string>

#include "spool/spool.h"
#include "store/writer.h"

namespace gpuidx {

// A spool outlives its stores: JobCompLoc changes, and stores are moved, emptied and restored.
// This keeps the sender from vouching in one store for runs that went to another. It notes in the
// spool where records last went. Safe to share between threads.
class StoreCoverage {
 public:
  // Before the spool's status is renewed.
  StoreCoverage(spool::Spool spool, const StoreOptions& store);

  // Call whenever the store has taken records.
  void note_delivery();

  // Stores the status, with a recording_since and not_recording that are true of that store.
  // Throws Error.
  void publish(DeliveryStatus status, Writer& writer);

  // Gives a status those that were last stored.
  void apply_to(DeliveryStatus& status);

 private:
  struct Destination {
    std::string store;   // a hash of its location
    Time since = 0;      // it has no earlier runs, as far as is known
    Time published = 0;  // the `seen` of the last status that it took; 0 if none
  };

  void fit(DeliveryStatus& status, const std::optional<std::string>& stored_json);
  bool has_followed(const DeliveryStatus& stored, const DeliveryStatus& status) const;
  bool save(const Destination& destination) const;

  const spool::Spool spool_;
  const std::string store_;
  const Time started_ = now();
  std::mutex mutex_;
  Destination last_{store_};  // that took a status, or else the one before this process
  bool is_noted_ = false;     // the spool names our store
  std::optional<DeliveryStatus> published_;
};

}  // namespace gpuidx
