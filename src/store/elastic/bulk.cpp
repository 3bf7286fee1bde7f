#include "store/elastic/bulk.h"

#include <map>

#include "base/error.h"

namespace gpuidx::elastic {
namespace {

// Halving finds one bad document in fewer steps. More means that everything is refused.
constexpr int kMaxRefusalsInARow = 24;

// No real limit is lower, so a 413 for less says nothing about the document.
constexpr size_t kSmallestLimit = 16384;

std::string bulk_lines(const Document& document) {
  return fmt::format("{{\"{}\":{{\"_id\":{}}}}}\n{}\n", document.overwrites ? "index" : "create",
                     json::quote(document.id), document.json);
}

ItemResult judge_refusal(const Reply& refusal, const Document& document) {
  if (refusal.status == 413 && document.json.size() > kSmallestLimit) {
    return {
        {Outcome::kRejected, fmt::format("413: its {} bytes are too many", document.json.size())}};
  }
  if (refusal.status == 400 && starts_with(refusal.body, "{")) {
    return judge_item(refusal.status, json::parse(refusal.body));
  }
  return {{Outcome::kRetry, refusal.describe()}};
}

}  // namespace

size_t bulk_size(const Document& document) {
  constexpr size_t kActionBytes = 32;
  return kActionBytes + document.id.size() + document.json.size();
}

std::vector<ItemResult> BulkSender::send(const std::vector<Document>& documents) {
  std::vector<ItemResult> results(documents.size());
  // The index goes in the URL, since a proxy or a role may allow nothing else.
  std::map<std::string_view, Items> by_index;
  for (size_t i = 0; i < documents.size(); ++i) {
    by_index[documents[i].index].push_back({&documents[i], &results[i]});
  }
  refusals_in_a_row_ = 0;
  for (const auto& [index, items] : by_index) send_to_index(items);
  return results;
}

void BulkSender::send_to_index(const Items& items) {
  for (auto first = items.begin(), end = first; first != items.end(); first = end) {
    size_t bytes = 0;
    do {
      bytes += bulk_size(*end++->document);
    } while (end != items.end() && bytes + bulk_size(*end->document) <= request_bytes_);
    send_request({first, end});
  }
}

void BulkSender::send_request(const Items& items) {
  std::string body;
  for (const Item& item : items) body += bulk_lines(*item.document);
  const Document& first = *items[0].document;
  const Reply reply = client_.request(
      "POST",
      fmt::format(
          "/{}/_bulk?filter_path=error,items.*.status,items.*.error,items.*.failure_store&{}",
          url_escape(first.index), parameters(first)),
      body, "application/x-ndjson");

  if (reply.status == 403) {
    // A role made for the stock plugin may allow single documents only.
    for (const Item& item : items) send_alone(item);
  } else if (reply.status == 400 || reply.status == 413) {
    if (reply.status == 413 && items.size() > 1) {
      request_bytes_ = std::clamp(body.size() / 2, kSmallestLimit, request_bytes_);
    }
    isolate(items, reply);
  } else {
    const std::vector<ItemResult> results = judge_bulk_reply(reply.parsed(), items.size());
    for (size_t i = 0; i < items.size(); ++i) *items[i].result = results[i];
    refusals_in_a_row_ = 0;
    request_bytes_ = std::min(kMaxRequestBytes, request_bytes_ + request_bytes_ / 32);
  }
}

void BulkSender::isolate(const Items& items, const Reply& refusal) {
  if (items.size() == 1) {
    *items[0].result = judge_refusal(refusal, *items[0].document);
    if (items[0].result->outcome.verdict == Outcome::kRejected) refusals_in_a_row_ = 0;
    return;
  }
  if (++refusals_in_a_row_ > kMaxRefusalsInARow) throw Error(refusal.describe());
  const auto middle = items.begin() + static_cast<ptrdiff_t>(items.size() / 2);
  send_request({items.begin(), middle});
  send_request({middle, items.end()});
}

void BulkSender::send_alone(const Item& item) {
  const Document& document = *item.document;
  const Reply reply = client_.request(
      "POST",
      fmt::format("/{}/_doc/{}?op_type={}&{}", url_escape(document.index), url_escape(document.id),
                  document.overwrites ? "index" : "create", parameters(document)),
      document.json);
  if (reply.status == 400 || reply.status == 413) {
    *item.result = judge_refusal(reply, document);
  } else if (reply.status == 409) {
    *item.result = judge_item(reply.status, json::parse(reply.body));
  } else {
    const json::Document answer = reply.parsed();
    if (json::find(answer, "result") == nullptr) fail("{} without a result", reply.describe());
    *item.result = judge_item(reply.status, answer);
  }
}

std::string BulkSender::parameters(const Document& document) const {
  const Address& address = client_.address();
  // The server would wait a minute for a missing shard, which is longer than we wait for it.
  std::string text = "timeout=5s";
  if (document.index == address.job_index && !address.pipeline.empty()) {
    text += "&pipeline=" + url_escape(address.pipeline);
  }
  return text;
}

}  // namespace gpuidx::elastic
