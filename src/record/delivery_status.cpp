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

void add_delivery_status_fields(json::Builder& out, const DeliveryStatus& mark) {
  for (const auto& [key, member] : kStatusTimes) out.time_if(key, mark.*member);
  for (const auto& [key, member] : kStatusCounts) out.integer(key, mark.*member);
  out.boolean("gpu_documents_complete", mark.gpu_documents_complete());
  out.text_if("last_error", mark.last_error).boolean("failing", mark.failing);
}

Record to_record(const DeliveryStatus& mark) {
  RecordBuilder out(Kind::kMark, mark.cluster, "sender", mark.recording_since);
  add_delivery_status_fields(out, mark);
  return out.finish_record();
}

DeliveryStatus delivery_status_from_json(const json::Value& record) {
  DeliveryStatus mark;
  mark.cluster = json::text(record, "cluster");
  for (const auto& [key, member] : kStatusTimes) mark.*member = json::time(record, key);
  for (const auto& [key, member] : kStatusCounts) {
    mark.*member = json::integer(record, key).value_or(0);
  }
  mark.last_error = json::text(record, "last_error");
  mark.failing = json::boolean(record, "failing").value_or(false);
  return mark;
}

}  // namespace gpuidx
