#include "store/record_filter.h"

namespace gpuidx {

Window span_of(const json::Value& record) {
  const Time end = json::time(record, "@end");
  return {json::time(record, "@start"), end != 0 ? end : kEndOfTime};
}

bool is_filled(const json::Value& member) {
  return !member.IsNull() && !(member.IsArray() && member.Empty());
}

bool matches(const RecordFilter& filter, const json::Value& record) {
  const auto allows = [&](const NameSet& names, std::string_view key) {
    return names.empty() || names.count(json::text(record, key)) != 0;
  };
  if (!filter.having.empty()) {
    const json::Value* member = json::find(record, filter.having);
    if (member == nullptr || !is_filled(*member)) return false;
  }
  if (!filter.jobids.empty()) {
    const auto jobid = json::uint32(record, "jobid");
    if (!jobid || filter.jobids.count(*jobid) == 0) return false;
  }
  const Window span = span_of(record);
  return filter.window.touches(span.from, span.to) && allows(filter.clusters, "cluster") &&
         allows(filter.nodes, "node");
}

}  // namespace gpuidx
