#include "record/health.h"

#include "base/error.h"

namespace gpuidx {

Record to_record(const HealthEvent& event) {
  const std::string key = fmt::format("{}:{}{}:{}", event.gpu.id(), event.event,
                                      event.xid ? std::to_string(*event.xid) : "", event.time);
  RecordBuilder out(Kind::kHealth, event.cluster, key, event.time);
  out.text("node", event.gpu.node).integer("gpu_index", event.gpu.index);
  out.text("gpu_id", event.gpu.id()).text_if("gpu_uuid", event.gpu_uuid).text("event", event.event);
  out.integer_if("xid", event.xid).integer_if("count", event.count);
  return out.finish_record();
}

HealthEvent health_event_from_json(const json::Value& record) {
  HealthEvent event{json::text(record, "cluster"),  gpu_of_record(record),
                    json::text(record, "gpu_uuid"), json::time(record, "@start"),
                    json::text(record, "event"),    json::uint32(record, "xid"),
                    json::integer(record, "count")};
  if (event.time == 0 || event.event.empty())
    fail(R"(a health record needs a "@start" and an "event")");
  return event;
}

}  // namespace gpuidx
