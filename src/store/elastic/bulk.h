#pragma once

#include <vector>

#include "base/json.h"
#include "store/elastic/client.h"
#include "store/elastic/documents.h"
#include "store/writer.h"

namespace gpuidx::elastic {

struct ItemResult {
  Receipt receipt;
  bool existed = false;
  std::string index = {};  // where it existed, which is never an alias
};

// Whether a refusal can mean that the index is a data stream, which needs "@timestamp".
bool may_lack_timestamp(const std::string& reason);

// Judges one document by its status and by the object that may hold its "error". Only errors
// known to lie in the document itself reject it: a closed index, for one, is a 400 too.
ItemResult judge_item(int64_t status, const json::Value& item);

// Throws Error unless the reply has exactly one status for each document sent.
std::vector<ItemResult> judge_bulk_reply(const json::Value& reply, size_t documents_sent);

// Sends documents in requests that the server will take.
class BulkSender {
 public:
  using ResultSink = std::function<void(const ItemResult&)>;
  using Add = std::function<void(Document, ResultSink)>;

  explicit BulkSender(Client& client) : client_(client) {}

  // Sends what `produce` adds, a request at a time, and tells each document's result to its sink.
  // Throws Error if the server as a whole fails.
  void send(const std::function<void(const Add&)>& produce);

 private:
  // Under nginx's default limit of 1 MiB.
  static constexpr size_t kMaxRequestBytes = 1000000;

  struct Item {
    Document document;
    ResultSink tell;
  };
  using Items = std::vector<Item>;

  void send_request(const Items& items);
  void isolate(const Items& items, const Reply& refusal);
  void send_alone(const Item& item);
  std::string parameters(const Document& document) const;

  Client& client_;
  size_t request_bytes_ = kMaxRequestBytes;
  int refusals_in_a_row_ = 0;
};

}  // namespace gpuidx::elastic
