#pragma once

#include <vector>

#include "base/json.h"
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

}  // namespace gpuidx::elastic
