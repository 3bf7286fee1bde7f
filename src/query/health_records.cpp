#include "query/health_records.h"

#include <cerrno>
#include <csignal>

#include "base/error.h"
#include "base/file.h"

namespace gpuidx {

health::Records read_health_records(Reader& store, const RecordFilter& filter) {
  health::Records records{
      read_all(store, Kind::kCard, {filter.window, filter.clusters}, card_from_json)};
  NameSet uuids;
  for (const Card& card : records.cards) {
    if (filter.nodes.count(card.gpu.node) != 0 && !card.uuid.empty()) uuids.insert(card.uuid);
  }
  RecordFilter wider = filter;
  for (const Card& card : records.cards) {
    if (uuids.count(card.uuid) != 0) wider.nodes.insert(card.gpu.node);
  }
  records.collectors = read_all(store, Kind::kCollector, wider, collector_report_from_json);
  records.events = read_all(store, Kind::kHealth, wider, health_event_from_json);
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
