#include "store/elastic/stored_copies.h"

#include "base/error.h"
#include "record/run_json.h"

namespace gpuidx::elastic {
namespace {

StoredCopy read_copy(const json::Value& found) {
  if (const json::Value* error = json::find(found, "error")) {
    const bool is_denied = starts_with(describe_error(*error), "security_exception");
    return {is_denied ? StoredCopy::kStays : StoredCopy::kUnknown};
  }
  if (json::boolean(found, "found") != true) return {StoredCopy::kUnknown};
  const json::Value* record = json::find(found, "_source");
  if (record == nullptr || is_first_hand(*record)) return {};
  StoredCopy copy{StoredCopy::kImported,
                  {json::integer(found, "_seq_no").value_or(0),
                   json::integer(found, "_primary_term").value_or(0)}};
  try {
    drop_stream_timestamp(found, copy.run.emplace(run_from_json(*record)));
  } catch (const Error&) {
    // All the more reason to replace it.
  }
  return copy;
}

}  // namespace

std::vector<StoredCopy> fetch_copies(Client& client, const std::string& index, const Strings& ids) {
  const Reply reply = client.request("POST", "/" + url_escape(index) + "/_mget",
                                     json::Builder().object().texts("ids", ids).finish());
  std::vector<StoredCopy> copies;
  if (reply.status >= 400 && reply.status < 500 && reply.status != 429) {
    copies.resize(ids.size());
    return copies;
  }
  const json::Document answer = reply.parsed();
  for (const json::Value& found : json::array(answer, "docs")) copies.push_back(read_copy(found));
  if (copies.size() != ids.size()) {
    fail("the server answered for {} documents, and {} were asked for", copies.size(), ids.size());
  }
  return copies;
}

}  // namespace gpuidx::elastic
