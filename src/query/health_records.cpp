#include "query/health_records.h"

#include <cerrno>
#include <csignal>

#include "base/error.h"
#include "base/file.h"
#include "base/warnings.h"

namespace gpuidx {

health::Records read_health_records(Reader& store, const RecordFilter& filter) {
  const auto read = [&](Kind kind, auto& values, auto from_json) {
    store.records(kind, filter, [&](const json::Value& record) {
      try {
        values.push_back(from_json(record));
      } catch (const Error& error) {
        warn_incomplete(fmt::format("a {} record is left out: {}", kind_name(kind), error.what()));
      }
    });
  };
  health::Records records;
  read(Kind::kCollector, records.collectors, collector_report_from_json);
  read(Kind::kCard, records.cards, card_from_json);
  read(Kind::kHealth, records.events, health_event_from_json);
  return records;
}

health::Records read_local_reports(const std::string& directory) {
  health::Records records;
  for (const std::string& name : list_directory(directory)) {
    if (!ends_with(name, kLocalReportSuffix)) continue;
    const std::string path = directory + "/" + name;
    try {
      records.collectors.push_back(
          collector_report_from_json(json::parse(read_file(path).value_or(""))));
    } catch (const Error& error) {
      fail("{}: {}", path, error.what());
    }
    // One that was killed could not say so.
    CollectorReport& report = records.collectors.back();
    report.has_stopped |= kill(static_cast<pid_t>(report.pid), 0) != 0 && errno == ESRCH;
  }
  return records;
}

}  // namespace gpuidx
