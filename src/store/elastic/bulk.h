#pragma once

#include <vector>

#include "store/elastic/bulk_reply.h"
#include "store/elastic/client.h"
#include "store/elastic/documents.h"

namespace gpuidx::elastic {

// What a document adds to a request, or a little more.
size_t bulk_size(const Document& document);

// Sends documents in requests that the server will take.
class BulkSender {
 public:
  // Under nginx's default limit of 1 MiB.
  static constexpr size_t kMaxRequestBytes = 1000000;

  explicit BulkSender(Client& client) : client_(client) {}

  // One result for each document. Throws Error if the server as a whole fails.
  std::vector<ItemResult> send(const std::vector<Document>& documents);

 private:
  struct Item {
    const Document* document;
    ItemResult* result;
  };
  using Items = std::vector<Item>;

  void send_to_index(const Items& items);
  void send_request(const Items& items);
  void isolate(const Items& items, const Reply& refusal);
  void send_alone(const Item& item);
  std::string parameters(const Document& document) const;

  Client& client_;
  size_t request_bytes_ = kMaxRequestBytes;
  int refusals_in_a_row_ = 0;
};

}  // namespace gpuidx::elastic
