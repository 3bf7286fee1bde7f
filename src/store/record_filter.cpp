#include "store/reader.h"

namespace gpuidx {

Window span_of(const json::Value& record) {
  const Time end = json::time(record, "@end");
  return {json::time(record, "@start"), end != 0 ? end : kEndOfTime};
}

bool is_filled(const json::Value& member) {
  return !member.IsNull() && !(member.IsArray() && member.Empty());
}

Strings keys_of(const json::Value& record) {
  if (json::find(record, "event") == nullptr) return {json::text(record, "gpu_uuid")};
  Strings keys = {json::text(record, "event"), json::text(record, "ends")};
  if (const auto xid = json::uint32(record, "xid")) keys[0] = std::to_string(*xid);
  if (keys[1].empty()) keys.pop_back();
  return keys;
}

bool matches(const RecordFilter& filter, const json::Value& record) {
  if (!filter.keys.empty()) {
    const Strings keys = keys_of(record);
    if (std::none_of(keys.begin(), keys.end(), [&](auto& key) { return filter.keys.count(key); }))
      return false;
  }
  if (!filter.having.empty()) {
    const json::Value* member = json::find(record, filter.having);
    if (member == nullptr || !is_filled(*member)) return false;
  }
  const Window span = span_of(record);
  return filter.window.touches(span.from, span.to) && span.from >= filter.starts_from &&
         allows(filter.clusters, json::text(record, "cluster")) &&
         allows(filter.nodes, json::text(record, "node")) &&
         allows(filter.jobids, json::uint32(record, "jobid").value_or(0));
}

bool matches(const RecordFilter& filter, const Usage& sum) {
  return filter.window.touches(sum.start, sum.end) && allows(filter.clusters, sum.cluster) &&
         allows(filter.nodes, sum.gpu.node) && allows(filter.jobids, sum.jobid);
}

}  // namespace gpuidx
