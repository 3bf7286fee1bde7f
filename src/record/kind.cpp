#include "record/kind.h"

#include <algorithm>

#include "base/error.h"
#include "record/action.h"
#include "record/card.h"
#include "record/census.h"
#include "record/delivery_status.h"
#include "record/health.h"
#include "record/record.h"
#include "record/step.h"
#include "record/usage.h"

namespace gpuidx {
namespace {

template <typename Value, Value (*from_json)(const json::Value&),
          Record (*write)(const Value&) = to_record>
constexpr KindReader reader_of() {
  return {[](const json::Value& record) { from_json(record); },
          [](const json::Value& record, const std::string& default_cluster) {
            Value value = from_json(record);
            if (value.cluster.empty()) value.cluster = default_cluster;
            if (value.cluster.empty()) fail("the record names no \"cluster\"");
            return write(value);
          }};
}

// Cards and capacity are never pruned: they are written only on change, so an old one may apply.
constexpr KindRules kKindTable[] = {
    {Kind::kRun, "run", {}, kExported | kOfJob | kNamesPeople, Kind::kRun},
    {Kind::kUsage, "usage", reader_of<Usage, usage_from_json>(),
     kExported | kOfJob | kNamesPeople | kShownWithJob, Kind::kUsage, "gpuidx-usage-"},
    {Kind::kCard, "card", reader_of<Card, card_from_json>(), kExported | kOfNode | kShownWithNode},
    {Kind::kCapacity, "capacity", reader_of<Capacity, capacity_from_json>(), kExported | kOfNode},
    {Kind::kHolder, "holder", reader_of<Holder, holder_from_json>(),
     kOfThePresent | kOfNode | kNamesPeople, Kind::kRun},
    {Kind::kLatestUsage, "latest_usage", reader_of<Usage, usage_from_json, to_latest_record>(),
     kOfThePresent | kOfJob | kNamesPeople | kShownWithJob, Kind::kUsage},
    {Kind::kMark, "mark", reader_of<DeliveryStatus, delivery_status_from_json>(), kOfThePresent},
    {Kind::kCensus, "census", reader_of<CensusSeries, census_series_from_json>(),
     kOfThePresent | kExported},
    {Kind::kAllocation, "allocation", reader_of<Run, allocation_from_json, to_allocation_record>(),
     kExported | kOfJob, Kind::kAllocation},
    {Kind::kStep, "step", reader_of<Step, step_from_json>(),
     kExported | kOfJob | kNamesPeople | kShownWithJob, Kind::kStep, "gpuidx-steps-"},
    {Kind::kHealth, "health", reader_of<HealthEvent, health_event_from_json>(),
     kExported | kOfNode | kShownWithNode, Kind::kHealth},
    {Kind::kCollector, "collector", reader_of<CollectorReport, collector_report_from_json>(),
     kOfThePresent | kOfNode | kShownWithNode},
    {Kind::kAction, "action", reader_of<Action, action_from_json>(),
     kExported | kOfJob | kNamesPeople | kShownWithJob, Kind::kAction},
};

}  // namespace

const KindRules& rules_of(Kind kind) {
  for (const KindRules& row : kKindTable) {
    if (row.kind == kind) return row;
  }
  fail("kind {} has no row in the table of kinds", static_cast<int>(kind));
}

std::set<Kind> kinds_with(unsigned traits) {
  std::set<Kind> kinds;
  for (const KindRules& row : kKindTable) {
    if ((row.traits & traits) == traits) kinds.insert(row.kind);
  }
  return kinds;
}

std::string kind_names(const std::set<Kind>& kinds) {
  Strings names;
  for (const Kind kind : kinds) names.emplace_back(kind_name(kind));
  return join(names, ", ");
}

Kind parse_kind(std::string_view name) {
  for (const KindRules& row : kKindTable) {
    if (row.name == name && row.kind != Kind::kRun) return row.kind;
  }
  fail("unknown \"kind\" of record: {:.60}", name);
}

std::set<Kind> parse_kinds(const Strings& names, const std::set<Kind>& allowed) {
  std::set<Kind> kinds;
  for (const std::string& name : names) {
    const auto kind = std::find_if(allowed.begin(), allowed.end(),
                                   [&](Kind each) { return kind_name(each) == lower(name); });
    if (kind == allowed.end()) {
      fail("unknown kind '{:.40}'; the kinds are {}", name, kind_names(allowed));
    }
    kinds.insert(*kind);
  }
  return names.empty() ? allowed : kinds;
}

}  // namespace gpuidx
