#include "cli/usage_records.h"

#include "cli/command.h"
#include "record/error.h"

namespace gpuidx::cli {

UsageIndex read_usage(Reader& store, const RecordFilter& filter) {
  UsageIndex index;
  size_t unreadable = 0;
  std::string reason;
  // In this order, so that a stretch which closes meanwhile is seen at least once.
  for (const Kind kind : {Kind::kLatestUsage, Kind::kUsage}) {
    store.records(kind, filter, [&](const json::Value& record) {
      try {
        index.add(usage_from_json(record));
      } catch (const Error& error) {
        if (unreadable++ == 0) reason = error.what();
      }
    });
  }
  if (unreadable > 0) warn(fmt::format("left out {} usage records: {}", unreadable, reason));
  return index;
}

}  // namespace gpuidx::cli
