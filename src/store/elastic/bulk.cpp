#include "store/elastic/bulk.h"

#include <map>

#include "base/error.h"

namespace gpuidx::elastic {
namespace {

// Halving finds one bad document in fewer steps. More means that everything is refused.
constexpr int kMaxRefusalsInARow = 24;

// No real limit is lower, so a 413 for less says nothing about the document.
constexpr size_t kSmallestLimit = 16384;

constexpr size_t kActionBytes = 32;  // of an action line without its id, or a little more

// In the order of Document::Action.
constexpr const char* kActionNames[] = {"create", "index", "delete"};

std::string bulk_lines(const Document& document) {
  const auto& expected = document.expected;
  return fmt::format("{{\"{}\":{{\"_id\":{}{}}}}}\n{}{}", kActionNames[document.action],
                     json::quote(document.id),
                     expected ? fmt::format(R"(,"if_seq_no":{},"if_primary_term":{})",
                                            expected->seq_no, expected->primary_term)
                              : "",
                     document.json, document.action == Document::kDelete ? "" : "\n");
}

ItemResult judge_refusal(const Reply& refusal, const Document& document) {
  if (refusal.status == 413 && document.json.size() > kSmallestLimit) {
    return {
        {Receipt::kRejected, fmt::format("413: its {} bytes are too many", document.json.size())}};
  }
  if (refusal.status == 400 && starts_with(refusal.body, "{")) {
    return judge_item(refusal.status, json::parse(refusal.body));
  }
  return {{Receipt::kRetry, refusal.describe()}};
}

}  // namespace

void BulkSender::send(const std::function<void(const Add&)>& produce) {
  // The index goes in the URL, since a proxy or a role may allow nothing else.
  std::map<std::string, std::pair<Items, size_t>> by_index;
  refusals_in_a_row_ = 0;
  produce([&](Document document, ResultSink tell) {
    auto& [items, bytes] = by_index[document.index];
    const size_t size = kActionBytes + document.id.size() + document.json.size();
    if (!items.empty() && bytes + size > request_bytes_) send_request(std::exchange(items, {}));
    bytes = items.empty() ? size : bytes + size;
    items.push_back({std::move(document), std::move(tell)});
  });
  for (const auto& [index, waiting] : by_index) send_request(waiting.first);
}

void BulkSender::send_request(const Items& items) {
  std::string body;
  for (const Item& item : items) body += bulk_lines(item.document);
  const Document& first = items[0].document;
  const Reply reply = client_.request(
      "POST",
      fmt::format(
          "/{}/_bulk?filter_path=error,items.*.status,items.*.error,items.*.failure_store&{}",
          url_escape(first.index), parameters(first)),
      body, "application/x-ndjson");

  if (reply.status == 403 && first.action != Document::kDelete) {
    // A role made for the stock plugin may allow single documents only.
    for (const Item& item : items) send_alone(item);
  } else if (reply.status == 400 || reply.status == 413) {
    if (reply.status == 413 && items.size() > 1) {
      request_bytes_ = std::clamp(body.size() / 2, kSmallestLimit, request_bytes_);
    }
    isolate(items, reply);
  } else {
    const std::vector<ItemResult> results = judge_bulk_reply(reply.parsed(), items.size());
    for (size_t i = 0; i < items.size(); ++i) items[i].tell(results[i]);
    refusals_in_a_row_ = 0;
    request_bytes_ = std::min(kMaxRequestBytes, request_bytes_ + request_bytes_ / 32);
  }
}

void BulkSender::isolate(const Items& items, const Reply& refusal) {
  if (items.size() == 1) {
    const ItemResult result = judge_refusal(refusal, items[0].document);
    if (result.receipt.verdict == Receipt::kRejected) refusals_in_a_row_ = 0;
    return items[0].tell(result);
  }
  if (++refusals_in_a_row_ > kMaxRefusalsInARow) throw Error(refusal.describe());
  const auto middle = items.begin() + static_cast<ptrdiff_t>(items.size() / 2);
  send_request({items.begin(), middle});
  send_request({middle, items.end()});
}

void BulkSender::send_alone(const Item& item) {
  const Document& document = item.document;
  std::string path =
      fmt::format("/{}/_doc/{}?op_type={}&{}", url_escape(document.index), url_escape(document.id),
                  kActionNames[document.action], parameters(document));
  if (const auto& expected = document.expected) {
    path +=
        fmt::format("&if_seq_no={}&if_primary_term={}", expected->seq_no, expected->primary_term);
  }
  const Reply reply = client_.request("POST", path, document.json);
  if (reply.status == 400 || reply.status == 413) return item.tell(judge_refusal(reply, document));
  if (reply.status != 409 && json::find(reply.parsed(), "result") == nullptr) {
    fail("{} without a result", reply.describe());
  }
  item.tell(judge_item(reply.status, json::parse(reply.body)));
}

std::string BulkSender::parameters(const Document& document) const {
  const Address& address = client_.address();
  // The server would wait a minute for a missing shard, which is longer than we wait for it.
  std::string text = "timeout=5s";
  if (document.is_job_record && !address.pipeline.empty()) {
    text += "&pipeline=" + url_escape(address.pipeline);
  }
  return text;
}

}  // namespace gpuidx::elastic
