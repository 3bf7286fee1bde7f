#include "record/delivery_status.h"

namespace gpuidx {
namespace {

using StatusField = std::pair<std::string_view, int64_t DeliveryStatus::*>;

constexpr StatusField kStatusTimes[] = {
    {"recording_since", &DeliveryStatus::recording_since},
    {"@seen", &DeliveryStatus::seen},
    {"delivered_through", &DeliveryStatus::delivered_through},
    {"oldest_waiting", &DeliveryStatus::oldest_waiting},
    {"last_dropped", &DeliveryStatus::last_dropped},
    {"last_error_time", &DeliveryStatus::last_error_time},
};

constexpr StatusField kStatusCounts[] = {
    {"backlog", &DeliveryStatus::backlog},         {"set_aside", &DeliveryStatus::set_aside},
    {"dropped", &DeliveryStatus::dropped},         {"gpu_backlog", &DeliveryStatus::gpu_backlog},
    {"gpu_dropped", &DeliveryStatus::gpu_dropped},
};

}  // namespace

void add_delivery_status_fields(json::Builder& out, const DeliveryStatus& status) {
  for (const auto& [key, member] : kStatusTimes) out.time_if(key, status.*member);
  for (const auto& [key, member] : kStatusCounts) out.integer(key, status.*member);
  out.boolean("gpu_documents_complete", status.gpu_documents_complete());
  out.text_if("last_error", status.last_error).boolean("failing", status.failing);
}

Record to_record(const DeliveryStatus& status) {
  RecordBuilder out(Kind::kMark, status.cluster, "sender", status.recording_since);
  add_delivery_status_fields(out, status);
  return out.finish_record();
}

DeliveryStatus delivery_status_from_json(const json::Value& record) {
  DeliveryStatus status;
  status.cluster = json::text(record, "cluster");
  for (const auto& [key, member] : kStatusTimes) status.*member = json::time(record, key);
  for (const auto& [key, member] : kStatusCounts) {
    status.*member = json::integer(record, key).value_or(0);
  }
  status.last_error = json::text(record, "last_error");
  status.failing = json::boolean(record, "failing").value_or(false);
  return status;
}

}  // namespace gpuidx
