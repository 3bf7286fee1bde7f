#include "record/record.h"

#include "base/error.h"
#include "record/run_json.h"
#include "record/usage.h"

namespace gpuidx {
namespace {

constexpr size_t kMaxRecordId = 250;

// In the order of Kind.
constexpr std::string_view kKindNames[] = {"run",          "usage", "card",   "capacity",  "holder",
                                           "latest_usage", "mark",  "census", "allocation"};

Kind parse_kind(std::string_view name) {
  const auto* found = std::find(std::begin(kKindNames) + 1, std::end(kKindNames), name);
  if (found == std::end(kKindNames)) fail("unknown \"kind\" of record: {:.60}", name);
  return static_cast<Kind>(found - std::begin(kKindNames));
}

// A usage record from another tool gets what ours all have, and keeps its own members.
Record completed_usage(const json::Value& value, const std::string& default_cluster) {
  Usage usage = usage_from_json(value);
  if (usage.cluster.empty()) usage.cluster = default_cluster;
  if (usage.cluster.empty()) fail("the usage record names no \"cluster\"");
  json::Document whole = json::parse(to_record(usage).json);
  auto& allocator = whole.GetAllocator();
  for (const auto& [name, member] : value.GetObject()) {
    if (whole.HasMember(name)) continue;
    whole.AddMember(json::Value(name, allocator), json::Value(member, allocator), allocator);
  }
  return record_from_json(whole);
}

}  // namespace

std::string_view kind_name(Kind kind) { return kKindNames[static_cast<size_t>(kind)]; }

bool describes_present(Kind kind) {
  return kind == Kind::kHolder || kind == Kind::kLatestUsage || kind == Kind::kMark ||
         kind == Kind::kCensus;
}

Record to_record(Run run) {
  Record record{Kind::kRun, run.run_id, id_time(run), run_to_json(run), std::nullopt};
  record.run = std::move(run);
  return record;
}

Record record_from_json(const json::Value& value, const std::string& default_cluster) {
  if (json::find(value, "kind") == nullptr) return to_record(run_from_json(value, default_cluster));
  check_format(value);
  if (json::text(value, "kind") == "usage" && json::find(value, "record_id") == nullptr) {
    return completed_usage(value, default_cluster);
  }
  Record record{parse_kind(json::text(value, "kind")), json::text(value, "record_id"),
                json::time(value, "@start"), json::serialize(value), std::nullopt};
  if (record.id.empty() || record.id.size() > kMaxRecordId) {
    fail("\"record_id\" must have 1 to {} bytes", kMaxRecordId);
  }
  if (record.time == 0) fail("\"@start\" is missing");
  return record;
}

RecordBuilder::RecordBuilder(Kind kind, const std::string& cluster, const std::string& key,
                             Time start)
    : record_{kind, fmt::format("{}:{}:{}", kind_name(kind), cluster, key), start, "", {}} {
  object().integer("gpuidx_format", kFormat).text("kind", kind_name(kind));
  text("record_id", record_.id).text("cluster", cluster).time_if("@start", start);
}

Record RecordBuilder::finish_record() {
  record_.json = finish();
  return record_;
}

}  // namespace gpuidx
