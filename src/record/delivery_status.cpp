#include "record/delivery_status.h"

#include <fmt/core.h>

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

constexpr std::pair<std::string_view, std::string DeliveryStatus::*> kStatusTexts[] = {
    {"gpuidx_version", &DeliveryStatus::version},
    {"last_error", &DeliveryStatus::last_error},
    {"forward", &DeliveryStatus::forward},
    {"forward_error", &DeliveryStatus::forward_error},
    {"privacy_error", &DeliveryStatus::privacy_error},
};

constexpr std::pair<std::string_view, DiskRoom DeliveryStatus::*> kStatusRooms[] = {
    {"store", &DeliveryStatus::store_room}, {"spool", &DeliveryStatus::spool_room}};

}  // namespace

Supply supply_of(const DiskRoom& space) {
  if (space.room >= std::min(space.disk / 10, uint64_t{4} << 30)) return Supply::kAmple;
  // Writing stops when the next record does not fit, a little short of nothing.
  return space.room < (16 << 10) ? Supply::kGone : Supply::kLow;
}

void DeliveryStatus::begin_at(Time time) {
  recording_since = std::max(recording_since, time);
  drop_if(not_recording, [&](const Window& period) { return period.to <= time; });
}

void DeliveryStatus::add_not_recording(Window window) {
  std::vector<Window>& all = not_recording;
  all.push_back({std::min(window.from, window.to), std::max(window.from, window.to)});
  std::sort(all.begin(), all.end(), [](Window a, Window b) { return a.from < b.from; });
  while (all.size() > 1) {
    const auto space_before = [](auto later) { return later->from - std::prev(later)->to; };
    auto closest = all.begin() + 1;
    for (auto each = closest; each != all.end(); ++each) {
      if (space_before(each) < space_before(closest)) closest = each;
    }
    if (space_before(closest) > 0 && all.size() <= kMaxWindows) return;
    std::prev(closest)->to = std::max(std::prev(closest)->to, closest->to);
    all.erase(closest);
  }
}

void add_delivery_status_fields(json::Builder& out, const DeliveryStatus& status) {
  for (const auto& [key, member] : kStatusTimes) out.time_if(key, status.*member);
  for (const auto& [key, member] : kStatusCounts) out.integer(key, status.*member);
  out.boolean("gpu_documents_complete", status.gpu_documents_complete());
  out.boolean("failing", status.failing);
  for (const auto& [key, member] : kStatusTexts) out.text_if(key, status.*member);
  for (const auto& [place, member] : kStatusRooms) {
    if ((status.*member).disk == 0) continue;
    out.integer(fmt::format("{}_room", place), (status.*member).room);
    out.integer(fmt::format("{}_disk", place), (status.*member).disk);
  }
  if (!status.uncounted_gres.empty()) out.texts("uncounted_gres", status.uncounted_gres);
  out.array("not_recording");
  for (const Window& window : status.not_recording) {
    out.object().time_if("@start", window.from).time_if("@end", window.to).end();
  }
  out.end();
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
  for (const auto& [key, member] : kStatusTexts) status.*member = json::text(record, key);
  for (const auto& [place, member] : kStatusRooms) {
    (status.*member).room = json::integer(record, fmt::format("{}_room", place)).value_or(0);
    (status.*member).disk = json::integer(record, fmt::format("{}_disk", place)).value_or(0);
  }
  status.uncounted_gres = json::texts(record, "uncounted_gres");
  status.failing = json::boolean(record, "failing").value_or(false);
  for (const json::Value& window : json::array(record, "not_recording")) {
    const Time end = json::time(window, "@end");
    status.add_not_recording({json::time(window, "@start"), end != 0 ? end : kEndOfTime});
  }
  return status;
}

}  // namespace gpuidx
