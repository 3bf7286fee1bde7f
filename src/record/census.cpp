#include "record/census.h"

#include "base/error.h"

namespace gpuidx {

uint32_t Capacity::gpu_count() const {
  uint32_t total = 0;
  for (const auto& [type, count] : gpus) total += count;
  return total;
}

std::map<std::pair<std::string, std::string>, const Capacity*> latest_capacities(
    const std::vector<Capacity>& records) {
  std::map<std::pair<std::string, std::string>, const Capacity*> latest;
  for (const Capacity& record : records) {
    const Capacity*& known = latest[{record.cluster, record.node}];
    if (known == nullptr || known->since < record.since) known = &record;
  }
  return latest;
}

Record to_record(const Capacity& capacity) {
  RecordBuilder out(Kind::kCapacity, capacity.cluster,
                    fmt::format("{}:{}", capacity.node, capacity.since), capacity.since);
  out.text("node", capacity.node).boolean("down", capacity.is_down);
  out.integer("gpu_count", capacity.gpu_count()).array("gpus");
  for (const auto& [type, count] : capacity.gpus) {
    out.object().text_if("type", type).integer("count", count).end();
  }
  if (!capacity.leaked.empty()) out.end().array("leaked");
  for (const auto& [index, type] : capacity.leaked) {
    out.object().integer("gpu_index", index).text_if("type", type).end();
  }
  return out.finish_record();
}

Record to_record(const CensusSeries& series) {
  RecordBuilder out(Kind::kCensus, series.cluster, std::to_string(series.since), series.since);
  out.time_if("@seen", series.seen).integer("max_gap", series.max_gap);
  out.text("gpuidx_version", PACKAGE_VERSION);
  return out.finish_record();
}

Record to_record(const Holder& holder) {
  RecordBuilder out(Kind::kHolder, holder.cluster, holder.gpu.id(), holder.seen);
  out.time_if("@seen", holder.seen).text("node", holder.gpu.node);
  out.integer("gpu_index", holder.gpu.index).text("gpu_id", holder.gpu.id());
  out.text_if("gpu_type", holder.type).text("status", holder.status);
  out.texts("usernames", holder.usernames).integers("jobids", holder.jobids);
  return out.finish_record();
}

Capacity capacity_from_json(const json::Value& record) {
  Capacity capacity;
  capacity.cluster = json::text(record, "cluster");
  capacity.node = json::text(record, "node");
  capacity.since = json::time(record, "@start");
  capacity.is_down = json::boolean(record, "down").value_or(false);
  uint64_t total = 0;
  for (const json::Value& entry : json::array(record, "gpus")) {
    const uint32_t count = json::uint32(entry, "count").value_or(0);
    capacity.gpus[json::text(entry, "type")] += count;
    total += count;
  }
  for (const json::Value& entry : json::array(record, "leaked")) {
    capacity.leaked[json::uint32(entry, "gpu_index").value_or(0)] = json::text(entry, "type");
  }
  if (total > kMaxGpuIndex + 1) {
    fail("a capacity record gives {:.80} more than {} GPUs", capacity.node, kMaxGpuIndex + 1);
  }
  return capacity;
}

CensusSeries census_series_from_json(const json::Value& record) {
  return {json::text(record, "cluster"), json::time(record, "@start"), json::time(record, "@seen"),
          json::uint32(record, "max_gap").value_or(0)};
}

Holder holder_from_json(const json::Value& record) {
  Holder holder;
  holder.cluster = json::text(record, "cluster");
  holder.gpu = {json::text(record, "node"), json::uint32(record, "gpu_index").value_or(0)};
  holder.seen = json::time(record, "@seen");
  holder.status = json::text(record, "status");
  holder.type = json::text(record, "gpu_type");
  holder.usernames = json::texts(record, "usernames");
  holder.jobids = json::uint32s(record, "jobids");
  return holder;
}

}  // namespace gpuidx
