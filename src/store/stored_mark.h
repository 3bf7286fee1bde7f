#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "record/delivery_status.h"
#include "store/elastic/client.h"

namespace gpuidx {

struct StoredMark {
  bool is_readable = true;  // false for a role that may only write
  std::optional<DeliveryStatus> status = {};
};

// Lets a sender see the status that a store has of it, without all that a Reader takes.
class MarkReader {
 public:
  MarkReader(StoreOptions options, const std::atomic<bool>* cancelled)
      : options_(std::move(options)), cancelled_(cancelled) {}

  // The stored record with the id of `mark`. Throws Error if the store does not answer.
  StoredMark read(const Record& mark);

 private:
  StoredMark read_directory(const Record& mark) const;
  StoredMark read_index(const Record& mark);

  const StoreOptions options_;
  const std::atomic<bool>* const cancelled_;
  std::optional<elastic::Client> client_;
  bool is_forbidden_ = false;  // asking again would only fill the server's audit log
};

}  // namespace gpuidx
