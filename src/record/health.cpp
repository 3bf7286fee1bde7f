#include "record/health.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>
#include <cerrno>

#include "base/error.h"
#include "base/settings.h"

namespace gpuidx {

std::string usual_jobs_directory() {
  const std::string directory = from_environment("GPUIDX_JOBS_DIR");
  return directory.empty() ? kDefaultJobsDirectory : directory;
}

std::string drain_mark_prefix(const std::string& jobs_directory, const std::string& node) {
  return fmt::format("{}/{}.drained.", jobs_directory, node);
}

bool is_marked_drained(const std::string& jobs_directory, const Gpu& gpu) {
  const std::string path = drain_mark_prefix(jobs_directory, gpu.node) + std::to_string(gpu.index);
  const int mark = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (mark < 0) return false;
  const bool is_locked = flock(mark, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  close(mark);
  return is_locked;
}

Record to_record(const HealthEvent& event) {
  const std::string key =
      fmt::format("{}:{}{}:{}", event.gpu.id(), event.event,
                  event.xid ? std::to_string(*event.xid) : event.ends, event.time);
  RecordBuilder out(Kind::kHealth, event.cluster, key, event.time);
  out.text("node", event.gpu.node).integer("gpu_index", event.gpu.index);
  out.text("gpu_id", event.gpu.id()).text_if("gpu_uuid", event.gpu_uuid).text("event", event.event);
  out.integer_if("xid", event.xid).integer_if("count", event.count).text_if("ends", event.ends);
  out.text_if("detail", event.detail).integer_if("pid", event.pid);
  return out.finish_record();
}

HealthEvent health_event_from_json(const json::Value& record) {
  HealthEvent event{json::text(record, "cluster"),  gpu_of_record(record),
                    json::text(record, "gpu_uuid"), json::time(record, "@start"),
                    json::text(record, "event"),    json::uint32(record, "xid"),
                    json::integer(record, "count"), json::text(record, "ends"),
                    json::text(record, "detail"),   json::uint32(record, "pid")};
  if (event.time == 0 || event.event.empty())
    fail(R"(a health record needs a "@start" and an "event")");
  return event;
}

Record to_record(const CollectorReport& report) {
  RecordBuilder out(Kind::kCollector, report.cluster, report.node, report.seen);
  out.text("node", report.node).time_if("@seen", report.seen).integer("max_gap", report.max_gap);
  out.time_if("@booted", report.booted).integer("pid", report.pid);
  out.text("gpuidx_version", PACKAGE_VERSION).boolean("stopped", report.has_stopped).array("cards");
  for (const WatchedGpu& gpu : report.gpus) {
    out.object().integer("gpu_index", gpu.index).text_if("gpu_uuid", gpu.uuid);
    out.text_if("trouble", gpu.trouble).number_if("energy_counter", gpu.energy_counter);
    if (gpu.nvlinks > 0) out.integer("nvlinks", gpu.nvlinks);
    out.end();
  }
  out.end().array("open");
  for (const HealthEvent& event : report.open) out.raw(json::Builder::kItem, to_record(event).json);
  return out.finish_record();
}

CollectorReport collector_report_from_json(const json::Value& record) {
  CollectorReport report{json::text(record, "cluster"),
                         json::text(record, "node"),
                         json::time(record, "@seen"),
                         json::uint32(record, "max_gap").value_or(0),
                         json::time(record, "@booted"),
                         json::uint32(record, "pid").value_or(0),
                         json::boolean(record, "stopped").value_or(false)};
  if (report.node.empty() || report.seen == 0)
    fail(R"(a collector record needs a "node" and a "@seen")");
  for (const json::Value& gpu : json::array(record, "cards")) {
    report.gpus.push_back({json::uint32(gpu, "gpu_index").value_or(0), json::text(gpu, "gpu_uuid"),
                           json::text(gpu, "trouble"), json::number(gpu, "energy_counter"),
                           json::integer(gpu, "nvlinks").value_or(0)});
  }
  for (const json::Value& event : json::array(record, "open"))
    report.open.push_back(health_event_from_json(event));
  return report;
}

}  // namespace gpuidx
