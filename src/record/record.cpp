#include "record/record.h"

#include "base/error.h"
#include "record/health.h"
#include "record/run_json.h"
#include "record/step.h"
#include "record/usage.h"

namespace gpuidx {
namespace {

constexpr size_t kMaxRecordId = 250;

// In the order of Kind.
constexpr std::string_view kKindNames[] = {
    "run",    "usage",      "card", "capacity", "holder",    "latest_usage", "mark",
    "census", "allocation", "step", "health",   "collector", "action"};

template <typename Value>
Record with_cluster(Value value, const std::string& default_cluster) {
  if (value.cluster.empty()) value.cluster = default_cluster;
  if (value.cluster.empty()) fail("the record names no \"cluster\"");
  return to_record(value);
}

// A record from another tool gets what ours all have, and keeps its own members.
Record completed(const Record& ours, const json::Value& value) {
  json::Document whole = json::parse(ours.json);
  auto& allocator = whole.GetAllocator();
  for (const auto& [name, member] : value.GetObject()) {
    if (whole.HasMember(name)) continue;
    whole.AddMember(json::Value(name, allocator), json::Value(member, allocator), allocator);
  }
  return record_from_json(whole);
}

}  // namespace

std::string_view kind_name(Kind kind) { return kKindNames[static_cast<size_t>(kind)]; }

Kind parse_kind(std::string_view name) {
  const auto* found = std::find(std::begin(kKindNames) + 1, std::end(kKindNames), name);
  if (found == std::end(kKindNames)) fail("unknown \"kind\" of record: {:.60}", name);
  return static_cast<Kind>(found - std::begin(kKindNames));
}

std::set<Kind> parse_kinds(const Strings& names, const std::set<Kind>& allowed) {
  Strings known;
  for (const Kind kind : allowed) known.emplace_back(kind_name(kind));
  std::set<Kind> kinds;
  for (const std::string& name : names) {
    if (!contains(known, lower(name)))
      fail("unknown kind '{:.40}'; the kinds are {}", name, join(known, ", "));
    kinds.insert(lower(name) == kind_name(Kind::kRun) ? Kind::kRun : parse_kind(lower(name)));
  }
  return kinds;
}

bool describes_present(Kind kind) {
  return kind == Kind::kHolder || kind == Kind::kLatestUsage || kind == Kind::kMark ||
         kind == Kind::kCensus || kind == Kind::kCollector;
}

Record to_record(Run run) {
  Record record{Kind::kRun, run.run_id, id_time(run), run_to_json(run), std::nullopt};
  record.run = std::move(run);
  return record;
}

Record record_from_json(const json::Value& value, const std::string& default_cluster) {
  if (json::find(value, "kind") == nullptr) return to_record(run_from_json(value, default_cluster));
  check_format(value);
  const Kind kind = parse_kind(json::text(value, "kind"));
  if (json::find(value, "record_id") == nullptr) {
    if (kind == Kind::kUsage)
      return completed(with_cluster(usage_from_json(value), default_cluster), value);
    if (kind == Kind::kStep)
      return completed(with_cluster(step_from_json(value), default_cluster), value);
    if (kind == Kind::kHealth)
      return completed(with_cluster(health_event_from_json(value), default_cluster), value);
  }
  Record record{kind, json::text(value, "record_id"), json::time(value, "@start"),
                json::serialize(value), std::nullopt};
  if (record.id.empty() || record.id.size() > kMaxRecordId) {
    fail("\"record_id\" must have 1 to {} bytes", kMaxRecordId);
  }
  if (record.time == 0) fail("\"@start\" is missing");
  return record;
}

Gpu gpu_of_record(const json::Value& record) {
  const std::string node = json::text(record, "node");
  const std::optional<uint32_t> index = json::uint32(record, "gpu_index");
  if (!node.empty() && index) return {node, *index};
  const std::string id = json::text(record, "gpu_id");
  const std::vector<Gpu> named = id.empty() ? std::vector<Gpu>() : parse_gpus(id);
  if (named.size() != 1) fail(R"(the record needs "node" and "gpu_index", or one "gpu_id")");
  return named[0];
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
