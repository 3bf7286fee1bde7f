#include "record/delivery_status.h"

namespace gpuidx {
namespace {

using MarkField = std::pair<std::string_view, int64_t Mark::*>;

constexpr MarkField kMarkTimes[] = {
    {"recording_since", &Mark::recording_since},     {"@seen", &Mark::seen},
    {"delivered_through", &Mark::delivered_through}, {"oldest_waiting", &Mark::oldest_waiting},
    {"last_dropped", &Mark::last_dropped},           {"last_error_time", &Mark::last_error_time},
};

constexpr MarkField kMarkCounts[] = {
    {"backlog", &Mark::backlog},         {"set_aside", &Mark::set_aside},
    {"dropped", &Mark::dropped},         {"gpu_backlog", &Mark::gpu_backlog},
    {"gpu_dropped", &Mark::gpu_dropped},
};

}  // namespace

void add_mark_fields(json::Builder& out, const Mark& mark) {
  for (const auto& [key, member] : kMarkTimes) out.time_if(key, mark.*member);
  for (const auto& [key, member] : kMarkCounts) out.integer(key, mark.*member);
  out.boolean("gpu_documents_complete", mark.gpu_documents_complete());
  out.text_if("last_error", mark.last_error).boolean("failing", mark.failing);
}

Record to_record(const Mark& mark) {
  RecordBuilder out(Kind::kMark, mark.cluster, "sender", mark.recording_since);
  add_mark_fields(out, mark);
  return out.finish_record();
}

Mark mark_from_json(const json::Value& record) {
  Mark mark;
  mark.cluster = json::text(record, "cluster");
  for (const auto& [key, member] : kMarkTimes) mark.*member = json::time(record, key);
  for (const auto& [key, member] : kMarkCounts) {
    mark.*member = json::integer(record, key).value_or(0);
  }
  mark.last_error = json::text(record, "last_error");
  mark.failing = json::boolean(record, "failing").value_or(false);
  return mark;
}

}  // namespace gpuidx
