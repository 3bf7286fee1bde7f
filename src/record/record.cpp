#include "record/record.h"

#include "base/error.h"
#include "record/run_json.h"
#include "record/usage.h"

namespace gpuidx {
namespace {

constexpr size_t kMaxRecordId = 250;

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

Record to_record(Run run) {
  Record record{Kind::kRun, run.run_id, id_time(run), run_to_json(run), std::nullopt};
  record.run = std::move(run);
  return record;
}

void check_record(Kind kind, const json::Value& record) {
  check_format(record);
  if (json::text(record, "kind") != kind_name(kind)) fail("it is not a {} record", kind_name(kind));
  if (json::text(record, "record_id").empty()) fail("\"record_id\" is missing");
  // Filters read these of every kind.
  for (const char* key : {"cluster", "node", "username"}) json::text(record, key);
  for (const char* key : {"@start", "@end"}) json::time(record, key);
  json::uint32(record, "jobid");
  rules_of(kind).reader.check(record);
}

Record record_from_json(const json::Value& value, const std::string& default_cluster) {
  if (json::find(value, "kind") == nullptr) return to_record(run_from_json(value, default_cluster));
  check_format(value);
  const Kind kind = parse_kind(json::text(value, "kind"));
  if (json::find(value, "record_id") == nullptr) {
    return completed(rules_of(kind).reader.rewrite(value, default_cluster), value);
  }
  Record record{kind, json::text(value, "record_id"), json::time(value, "@start"),
                json::serialize(value), std::nullopt};
  if (record.id.empty() || record.id.size() > kMaxRecordId) {
    fail("\"record_id\" must have 1 to {} bytes", kMaxRecordId);
  }
  if (record.time == 0) fail("\"@start\" is missing");
  check_record(kind, value);
  const bool names_node = !(json::text(value, "node") + json::text(value, "gpu_id")).empty();
  if (rules_of(kind).has(kOfNode) && !names_node) fail("\"node\" is missing");
  if (kind != Kind::kUsage && kind != Kind::kLatestUsage) return record;
  // Another tool does not know them.
  for (const auto& [key, seconds] : search_marks(usage_from_json(value))) {
    if (!value.HasMember(key))
      record.json.insert(record.json.size() - 1, fmt::format(R"(,"{}":{})", key, seconds));
  }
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
