#include "store/stored_mark.h"

#include "base/error.h"
#include "base/file.h"
#include "store/directory/store_root.h"
#include "store/elastic/documents.h"

namespace gpuidx {

StoredMark MarkReader::read(const Record& mark) {
  return options_.is_directory() ? read_directory(mark) : read_index(mark);
}

StoredMark MarkReader::read_directory(const Record& mark) const {
  const directory::AsOwner as_owner(options_.location);
  const std::string marks = directory::kind_directory(options_.location, mark.kind);
  StoredMark found;
  for (const std::string& name : list_directory(marks)) {
    if (!ends_with(name, ".json")) continue;
    try {
      const json::Document record = json::parse(read_file(marks + "/" + name).value_or(""));
      if (json::text(record, "record_id") == mark.id) {
        return {true, delivery_status_from_json(record)};
      }
    } catch (const Error&) {
      found.is_readable = false;  // it may have been ours
    }
  }
  return found;
}

StoredMark MarkReader::read_index(const Record& mark) {
  if (is_forbidden_) return {false};
  if (!client_) client_.emplace(options_, cancelled_);
  const elastic::Document document = elastic::to_document(mark, client_->address().job_index);
  const elastic::Reply reply = client_->request(
      "GET", fmt::format("/{}/_doc/{}", document.index, elastic::url_escape(document.id)));
  if (reply.is(404, R"("found":false)") || reply.is(404, "index_not_found_exception")) return {};
  if (reply.status == 401 || reply.status == 429 || reply.status >= 500) {
    throw Error(reply.describe());
  }
  is_forbidden_ = reply.status == 403;
  try {
    const json::Document answer = reply.parsed();
    const json::Value* record = json::find(answer, "_source");
    if (record == nullptr) return {false};
    return {true, delivery_status_from_json(*record)};
  } catch (const Error&) {
    return {false};
  }
}

}  // namespace gpuidx
