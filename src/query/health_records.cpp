#include "query/health_records.h"

#include <cerrno>
#include <csignal>

#include "analysis/health/advice.h"
#include "base/error.h"
#include "base/file.h"

namespace gpuidx {

namespace {

// A report may be behind the events, or come from a collector that has lost its memory.
constexpr Time kRecentEvents = 7 * kDay;

// Widens the filter to the nodes on which the cards of its own have been.
health::Records read_cards_of(Reader& store, RecordFilter& filter) {
  health::Records records{read_all(store, Kind::kCard, filter, card_from_json)};
  RecordFilter anywhere{filter.window, filter.clusters};
  for (const Card& card : records.cards) {
    if (!filter.nodes.empty() && !card.uuid.empty()) anywhere.keys.insert(card.uuid);
  }
  if (!anywhere.keys.empty()) {
    const size_t named = filter.nodes.size();
    for (const Card& card : read_all(store, Kind::kCard, anywhere, card_from_json))
      filter.nodes.insert(card.gpu.node);
    if (filter.nodes.size() > named)
      records.cards = read_all(store, Kind::kCard, filter, card_from_json);
  }
  records.collectors = read_all(store, Kind::kCollector, filter, collector_report_from_json);
  return records;
}

void add_events(Reader& store, const RecordFilter& filter, health::Records& records) {
  store.records(Kind::kHealth, filter, [&](const json::Value& record) {
    records.events.push_back(health_event_from_json(record));
  });
}

}  // namespace

health::Records read_health_records(Reader& store, RecordFilter filter) {
  health::Records records = read_cards_of(store, filter);
  add_events(store, filter, records);
  return records;
}

health::Records read_cards(Reader& store, const NameSet& clusters) {
  RecordFilter filter{{}, clusters};
  return read_cards_of(store, filter);
}

health::Records read_present_health(Reader& store, const NameSet& clusters, const NameSet& nodes) {
  RecordFilter recent{{}, clusters, nodes};
  health::Records records = read_cards_of(store, recent);
  RecordFilter damage = recent;
  if (!records.collectors.empty()) recent.starts_from = now() - kRecentEvents;
  add_events(store, recent, records);
  if (records.collectors.empty()) return records;

  damage.window.to = recent.starts_from - 1;
  RecordFilter unreported = damage;
  for (const Card& card : records.cards) unreported.nodes.insert(card.gpu.node);
  for (const CollectorReport& report : records.collectors) unreported.nodes.erase(report.node);
  if (!unreported.nodes.empty()) add_events(store, unreported, records);
  damage.keys = health::damage_events();
  add_events(store, damage, records);
  return records;
}

health::Records present_part_of(health::Records records) {
  NameSet reported;
  for (const CollectorReport& report : records.collectors) reported.insert(report.node);
  drop_if(records.events, [&, recent = now() - kRecentEvents](const HealthEvent& event) {
    return event.time < recent && reported.count(event.gpu.node) != 0 &&
           !health::tells_of_damage(event);
  });
  return records;
}

std::vector<HealthEvent> read_incriminating_events(Reader& store, RecordFilter filter) {
  filter.keys = health::incriminating_events();
  filter.starts_from = filter.window.from;
  return read_all(store, Kind::kHealth, filter, health_event_from_json);
}

suspects::ClusterReports read_node_reports(Reader& store, RecordFilter filter,
                                           const std::vector<HealthEvent>& events) {
  suspects::ClusterReports reports;
  for (const HealthEvent& event : events) reports[event.cluster].add(event);
  filter.having = "failed_at";
  store.records(Kind::kStep, filter, [&](const json::Value& record) {
    const Step step = step_from_json(record);
    reports[step.cluster].add(step);
  });
  return reports;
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
