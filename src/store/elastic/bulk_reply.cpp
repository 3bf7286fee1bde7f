#include "store/elastic/bulk.h"

#include "base/error.h"
#include "store/elastic/client.h"

namespace gpuidx::elastic {
namespace {

// A server may end its reason with the value that it could not read, which is a user's text.
bool server_says(std::string_view reason, std::string_view words) {
  return reason.substr(0, reason.find("Preview of field's value")).find(words) != reason.npos;
}

bool lies_in_document(const std::string& error) {
  const auto mentions = [&](const char* part) { return server_says(error, part); };
  // These are the index's settings, and would refuse every record alike.
  if (mentions("Limit of total fields") || may_lack_timestamp(error)) {
    return false;
  }
  return starts_with(error, "mapper_parsing_exception") ||
         starts_with(error, "document_parsing_exception") || mentions("immense term") ||
         mentions("max_bytes_length_exceeded") || mentions("is too long, must be no longer than");
}

}  // namespace

bool may_lack_timestamp(const std::string& reason) {
  const auto mentions = [&](const char* part) { return server_says(reason, part); };
  // Elasticsearch's words, OpenSearch's, and what only a data stream does.
  return mentions("data stream timestamp") || mentions("single-valued timestamp field") ||
         mentions("to its failure store");
}

ItemResult judge_item(int64_t status, const json::Value& item) {
  if (json::text(item, "failure_store") == "used") {
    return {{Receipt::kRejected, "the server diverted it to its failure store"}};
  }
  if (status == 200 || status == 201) return {};
  const json::Value* error = json::find(item, "error");
  if (status == 409) return {{}, true, error != nullptr ? json::text(*error, "index") : ""};
  const std::string cause = error != nullptr ? describe_error(*error) : "no reason given";
  const bool rejected = status == 400 && lies_in_document(cause);
  return {{rejected ? Receipt::kRejected : Receipt::kRetry, fmt::format("{} {}", status, cause)}};
}

std::vector<ItemResult> judge_bulk_reply(const json::Value& reply, size_t documents_sent) {
  std::vector<ItemResult> results;
  for (const json::Value& wrapper : json::array(reply, "items")) {
    if (!wrapper.IsObject() || wrapper.MemberCount() != 1) break;
    const json::Value& item = wrapper.MemberBegin()->value;
    const auto status = json::integer(item, "status");
    if (!status) break;
    results.push_back(judge_item(*status, item));
  }
  if (results.size() != documents_sent) {
    fail("the server answered for {} documents, and {} were sent", results.size(), documents_sent);
  }
  return results;
}

}  // namespace gpuidx::elastic
